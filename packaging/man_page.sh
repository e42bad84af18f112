#!/usr/bin/env bash
# packaging/man_page.sh WARPSIM prints the man page, which is mostly that command's own help.
set -euo pipefail
warpsim=$1

# What is between backticks is bold, and a list may be broken after any comma.
escape() {
    sed -E -f <(
        cat <<'END'
s/\\/\\e/g
s/-/\\-/g
s/'/\\(aq/g
s/`([^`]*)`/\\fB\1\\fR/g
s/,([a-z])/,\\:\1/g
s/^\./\\\&./
END
    )
}

# Help is usage lines, paragraphs, and indented rows of a term and its meaning, which may go on.
help_as_roff() {
    escape | awk '
        function enter(kind) {
            if (state == "usage" && kind != "usage") print ".fi"
            if (kind == "usage" && state != kind) print ".PP\n.nf"
            if (kind == "text" && state != kind) print ".PP"
            state = kind
        }
        /^$/ { enter(""); next }
        /^usage: / || state == "usage" && /^ / { enter("usage"); print "\\fB" substr($0, 8) "\\fR"; next }
        /^  [^ ]/ && match(row = substr($0, 3), /  +/) {
            enter("row")
            print ".TP\n\\fB" substr(row, 1, RSTART - 1) "\\fR\n\\&" substr(row, RSTART + RLENGTH)
            next
        }
        state == "row" && sub(/^ +/, "") { print "\\&" $0; next }
        { enter("text"); print }
        END { enter("") }'
}

# A command's own commands are the words that follow it in its usage lines.
describe_command() {
    local help word
    help=$("$warpsim" "$@" --help)
    echo ".SS warpsim $*"
    help_as_roff <<<"$help"
    for word in $(sed -nE "s/^(usage:)? +warpsim $* ([a-z]+).*/\2/p" <<<"$help" | uniq); do
        describe_command "$@" "$word"
    done
}

cat <<END
.TH WARPSIM 1 "" "$("$warpsim" --version)" "User Commands"
.nh
.ad l
.SH NAME
warpsim, accel\\-sim.out \\- run CUDA programs on a simulated GPU, cycle by cycle
.SH DESCRIPTION
END
"$warpsim" help | help_as_roff

echo .SH COMMANDS
for command in $("$warpsim" help | awk '/^  [a-z]/ { print $1 }'); do describe_command "$command"; done

printf '.SH BUILT-IN GPUS\n.nf\n'
"$warpsim" config | sed '/^$/,$d' | escape
echo .fi

echo .SH CONFIG OPTIONS
echo "Each is shown with its value on the A100. A file gives them as here, and \`--set\` as NAME=VALUE." | escape
"$warpsim" config --gpu A100 | escape |
    sed -nE 's/^## (.*)/.SS \1/p; s/^(\\-[^ ]+) ([^#]*[^ #]) *# (.*)/.TP\n\\fB\1\\fR \2\n\\\&\3/p'

cat <<'END'
.SH FILES
.TP
.I ./gpgpusim.config
The GPU, unless a flag names one.
.TP
.IB PREFIX /lib/warpsim/setup_environment
Once bash or zsh has sourced this, CUDA programs run on warpsim with no command before them.
.TP
.IB PREFIX /lib/warpsim/docs
The manual. Start with tutorial.md; usage.md has the environment variables and the exit statuses.
Beside it are configs and examples.
.SH SEE ALSO
.B accel\-sim.out \-\-help
is for scripts that expect Accel-Sim's arguments.
END
