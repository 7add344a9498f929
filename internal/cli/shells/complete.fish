# fish completion for PROGRAM, which works the candidates out itself.
function __PROGRAM_complete
    set -l token (commandline --cut-at-cursor --current-token)
    set -l flag (string match --regex -- '^-[^=]*=' "$token"; or echo)
    set -l program (commandline --tokenize --current-process)[1]
    set -l answer ($program __complete (commandline --cut-at-cursor --current-process | string collect) 2>/dev/null)
    if test "$answer[1]" = paths
        set answer paths (__fish_complete_path (string replace --regex -- '^-[^=]*=' '' "$token"))
    end
    string join -- \n "$flag"$answer[2..]
end
complete --command PROGRAM --no-files --arguments '(__PROGRAM_complete)'
