"""The man page and bash's completion, which are both made from the command's own help."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT, WARPSIM, needs
from installed import shell

pytestmark = pytest.mark.plain_build
COMMANDS = re.findall(r'^    \{"(\w+)", "', (ROOT / "tools/main.c").read_text(), re.MULTILINE)
GPUS = [folder.parent.name for folder in ROOT.glob("configs/*/gpgpusim.config")]


def complete(line):
    """As readline calls it: the word to replace starts after a space or an equals sign."""
    script = """source "$1"; COMP_LINE=$3 COMP_POINT=${#3}
        _warpsim "$2" "${3##*[ =]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    file = BUILD / "share/bash-completion/completions/warpsim"
    command = ["bash", "-uc", script, "bash", file, WARPSIM, f"warpsim {line}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", [*COMMANDS, "help", "--help", "--version"]),
        ("help re", ["replay", "report"]),
        ("trace ", ["group", "info"]),
        ("trace group --", ["--force", "--help", "--output"]),
        ("run --kernel scan --ker", ["--kernel", "--kernel-launches"]),
        ("stat --js", ["--json"]),
        ("run --gpu ", GPUS),
        ("replay --gpu=RTX3", ["RTX3070", "RTX3080"]),
        ("run --set gpgpu_shader_reg", ["gpgpu_shader_registers="]),
        ("sweep --vary gpgpu_shader_reg", ["gpgpu_shader_registers="]),
        ("run --caches ", ["keep", "flush"]),
        ("stat -e cycles,blocks,divergent_br", ["cycles,blocks,divergent_branches"]),
        ("counters divergent_br", ["divergent_branches"]),
        ("run --config ", []),
        ("run -- ./app --g", []),
        ("nonsense --", []),
    ],
)
def test_completion(line, expected):
    assert sorted(complete(line)) == sorted(expected)


def test_setup_environment_loads_completion_for_a_person(prefix, tmp_path):
    script = """bash --norc -ic 'source "$PREFIX/lib/warpsim/setup_environment"; complete -p'"""
    assert "-F _warpsim warpsim" in shell(prefix, tmp_path, script)


@needs("groff")
def test_the_man_page_has_every_word_of_the_help():
    command = ["groff", "-man", "-Tascii", "-ww", "-P-cbou", BUILD / "share/man/man1/warpsim.1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

    def letters(text):
        return re.sub(r"\s|`|usage:", "", text)

    def ask(*words):
        return subprocess.check_output([WARPSIM, *words], text=True)

    page = letters(done.stdout)
    assert len(COMMANDS) > 10
    for words in [*COMMANDS, "trace group"]:
        assert letters(ask(*words.split(), "--help")) in page, words
    for option in re.findall(r"^-.*", ask("config", "--gpu", "A100"), re.MULTILINE):
        assert letters(option.replace(" # ", "", 1)) in page
    assert all(gpu in page for gpu in GPUS)
