# shellcheck shell=bash
# Bash completion for slabmill.

_slabmill_words() {
    local keys="input.files= input.files_from= input.generate= input.dataset= input.dims=
        input.decode= input.select= input.transpose= input.stack_datasets= input.combine=
        input.axis= steps= statistics= output.path= output.format= output.dataset= output.array=
        output.dtype= output.chunks= output.shards= output.compressor= output.overwrite=
        resources.memory= resources.threads= resources.scratch="
    case $1 in
    run) echo "--overwrite --restart --report --json --quiet --help $keys" ;;
    verify) echo "--report --json --quiet --help $keys" ;;
    plan) echo "--ranks --overwrite --json --help $keys" ;;
    info) echo "--attrs --json --help" ;;
    esac
}

# An empty reply leaves bash to complete file names.
_slabmill() {
    local word=$2 previous=$3
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        mapfile -t COMPREPLY < <(compgen -W "run plan verify info --help --version" -- "$word")
    elif [[ $previous != --report && $previous != = && -n $word ]] &&
        ! compgen -f -- "$word" >/dev/null; then
        mapfile -t COMPREPLY < <(compgen -W "$(_slabmill_words "${COMP_WORDS[1]}")" -- "$word")
    fi
    if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
    return 0
}

complete -o default -F _slabmill slabmill
