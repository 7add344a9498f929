# bash completion for PROGRAM, which works the candidates out itself.
_PROGRAM() {
    local line=${COMP_LINE:0:COMP_POINT} kind word
    COMPREPLY=()
    {
        read -r kind
        while IFS=$'\t' read -r word _; do
            # Inside quotes, the shell closes them itself.
            [[ ${line%"$2"} == *[\"\'] ]] || printf -v word %q "$word"
            COMPREPLY+=("${word//\\,/,}")
        done
    } <<<"$("${1/#\~/$HOME}" __complete "$line" 2>/dev/null)"
    # bash 3 has no compopt, and offers paths whenever there is nothing else.
    [[ $kind == paths ]] || compopt +o default 2>/dev/null
    return 0
}
complete -o default -F _PROGRAM PROGRAM
