# Bash completion for bench_convbias. Commands, flags, values and algorithms all come from the program itself.
# shellcheck shell=bash

# _convbias_contestants PROGRAM WORD: names, or after NAME: each key=value.
_convbias_contestants() {
    local stem=${2%"${2##*[:,]}"} option values value
    if [[ $2 != *:* ]]; then
        "$1" list | sed -n 's/^\([a-z][a-z0-9_.-]*\) .*/\1/p'
        return
    fi
    "$1" list "${2%%:*}" | sed -n 's/^    \([^ =]*\)=/\1 /p' | while read -r option values; do
        for value in ${values//|/ }; do
            echo "$stem$option=$value"
        done
    done
}

_convbias() {
    local cur prev words cword split program command=() candidates commands help
    _init_completion -s -n : || return
    __expand_tilde_by_ref 'words[0]'
    program=${words[0]}
    commands=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\)  \+[a-z].*/\1/p')
    ((cword == 1)) || ! grep -qxF -- "${words[1]}" <<<"$commands" || command=("${words[1]}")
    help=$("$program" "${command[@]}" --help 2>/dev/null)

    if [[ $prev == --* && $help == *" $prev=FILE"* ]]; then
        _filedir
        return
    elif [[ $prev == --* && $help == *" $prev="* ]]; then
        # A value that is refused brings the list of those that are not.
        candidates=$("$program" "${command[@]}" "$prev=?" 2>&1 </dev/null | sed -n 's/.*choose from://p' | tr -d ,)
    elif [[ $split == true ]]; then
        return
    elif [[ $cur == -* ]]; then
        candidates=$(sed -n 's/^  \(-.,\|   \) \(--[a-z_-]*\).*/\2/p' <<<"$help")
    elif [[ ${help%%$'\n'*} == *.csv* ]]; then
        _filedir csv
        return
    elif [[ $help == *" --plugin="* ]]; then
        candidates=$(_convbias_contestants "$program" "$cur" 2>/dev/null)
        ((cword > 1)) || candidates+=" $commands"
    fi
    mapfile -t COMPREPLY < <(compgen -W "${candidates-}" -- "$cur")
    # Bash replaces only what follows the last : or =.
    COMPREPLY=("${COMPREPLY[@]#"${cur%"${cur##*[:=]}"}"}")
}

complete -F _convbias bench_convbias
