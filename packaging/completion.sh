# Bash completion for warpsim. It asks the command for every name, so it holds no list of its own.
# shellcheck shell=bash

_warpsim_ask() { "$warpsim" "$@" 2>/dev/null; }

# These read a command's help. A flag's row is its spellings and its value, and then its meaning.
_warpsim_flag_rows() { sed -nE '/^  -/ { s/^  //; s/  .*//; p }' <<<"$help"; }
_warpsim_flags() {
    { _warpsim_flag_rows && grep -E '^(usage:)? +warpsim ' <<<"$help"; } | grep -oE -- '--[a-z][a-z-]*'
    echo --help
}
_warpsim_value_of() {
    _warpsim_flag_rows | awk -v flag="$1" '$NF !~ /^-/ {
        for (i = 1; i < NF; i++) if ($i == flag || $i == flag ",") { print $(NF - 1), $NF; exit } }'
}
_warpsim_commands_after() { sed -nE "s/^(usage:)? +warpsim $1 ([a-z]+).*/\2/p" <<<"$help"; }

_warpsim_commands() { _warpsim_ask help | awk '/^  [a-z]/ { print $1 }'; }
_warpsim_gpus() { _warpsim_ask config | awk '!NF { exit } NR > 1 { print $1 }'; }
_warpsim_options() { _warpsim_ask config --gpu A100 | sed -nE 's/^-([^ ]+) .*/\1=/p'; }
_warpsim_counters() { _warpsim_ask counters --csv | awk -F, 'NR > 1 { print $2 }'; }

# Offers those of the names on stdin that begin with $1, which is the end of the line so far.
# Readline replaces only `fragment`, which may be shorter or longer than that.
_warpsim_offer() {
    local name
    while read -r name; do
        if [[ $name == "$1"* ]]; then COMPREPLY+=("$fragment${name#"$1"}"); fi
    done < <(sort -u)
}

# For the value $2 of the flag that _warpsim_value_of has described as $1.
_warpsim_complete_value() {
    case $1 in
    "--gpu "*) _warpsim_offer "$2" < <(_warpsim_gpus) ;;
    "--counter "*) _warpsim_offer "${2##*,}" < <(_warpsim_counters) ;;
    *" NAME="*)
        _warpsim_offer "$2" < <(_warpsim_options)
        if ((${#COMPREPLY[@]})); then compopt -o nospace 2>/dev/null; fi
        ;;
    *"|"*) _warpsim_offer "$2" < <(tr '|' '\n' <<<"${1#* }") ;;
    esac
}

# Where it offers nothing, readline offers files.
_warpsim() {
    local warpsim=${1/#\~\//$HOME/} fragment=$2 line=${COMP_LINE:0:COMP_POINT} words word help value
    COMPREPLY=()
    # shellcheck disable=SC2162 # a backslash keeps a path with spaces in one piece
    read -a words <<<"$line"
    if [[ $line == *[[:blank:]] ]]; then words+=(""); fi
    local current=${words[-1]} before=("${words[@]:1:${#words[@]}-2}")

    case ${before[*]} in
    "") _warpsim_offer "$current" < <(_warpsim_commands && printf '%s\n' help --help --version) ;;
    help) _warpsim_offer "$current" < <(_warpsim_commands) ;;
    esac
    if [[ ${before[0]-help} == help ]]; then return; fi
    for word in "${before[@]}"; do
        if [[ $word == -- || $word == --args ]]; then return; fi # the rest is the program's
    done

    help=$(_warpsim_ask "${before[0]}" --help) || return 0
    if ((${#before[@]} > 1)) && _warpsim_commands_after "${before[0]}" | grep -qxF -- "${before[1]}"; then
        help=$(_warpsim_ask "${before[@]:0:2}" --help)
    fi
    value=$(_warpsim_value_of "${before[-1]}")
    if [[ $value ]]; then
        _warpsim_complete_value "$value" "$current"
    elif [[ $current == --*=* ]]; then
        _warpsim_complete_value "$(_warpsim_value_of "${current%%=*}")" "${current#*=}"
    elif [[ $current == -* ]]; then
        _warpsim_offer "$current" < <(_warpsim_flags)
    elif [[ ${before[0]} == counters ]]; then
        _warpsim_offer "$current" < <(_warpsim_counters)
    elif ((${#before[@]} == 1)); then
        _warpsim_offer "$current" < <(_warpsim_commands_after "${before[0]}")
    fi
}

complete -o default -F _warpsim warpsim
