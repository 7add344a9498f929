#compdef PROGRAM
# zsh completion for PROGRAM, which works the candidates out itself.
_PROGRAM() {
    local -a answer candidates
    answer=("${(@f)$(${~words[1]} __complete "${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
    compset -P 1 '-*='
    if [[ $answer[1] == paths ]]; then
        _files
    else
        candidates=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")
        _describe PROGRAM candidates
    fi
}
if [[ $funcstack[1] == _PROGRAM ]]; then _PROGRAM "$@"; else compdef _PROGRAM PROGRAM; fi
