# REQUIRES: zsh, fish
# RUN: %python %s
"""Each shell completes what --help lists."""

import os
import re
from pathlib import Path

from kilntest import case, run, write

BASH = """source "$1"; read -ra COMP_WORDS <<<"${2//=/ = }"
[[ $2 == *" " ]] && COMP_WORDS+=("")
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _kiln; printf '%s\\n' "${COMPREPLY[@]}"
"""
# zsh completes only in a terminal, so one zsh types into another. It binds plain keys, since
# the terminal itself would take control keys that arrive before the line editor has started.
ZSH = """zmodload zsh/zpty; zpty shell zsh -f -i
zpty -w shell "PS1=; LISTMAX=999; LINES=999; fpath=(${(q)1:h} \\$fpath)"
zpty -w shell "bindkey @ list-choices % kill-whole-line"
zpty -w shell "autoload compinit; compinit -uD; zstyle ':completion:*' verbose no; print REA''DY"
zpty -r shell skipped '*READY*'
zpty -wn shell "$2@%print DO''NE"$'\\n'
zpty -r shell shown '*DONE*'; print -r -- $shown; zpty -d shell
"""
SCRIPTS = {
    shell: write(f"{shell}/_kiln", run("kiln", "completions", shell).stdout).absolute()
    for shell in ("bash", "zsh", "fish")
}


def offered(shell, line):
    program = {"bash": BASH, "zsh": ZSH, "fish": "source $argv[1]; complete -C $argv[2]"}[shell]
    zero = [] if shell == "fish" else [shell]
    variables = {**os.environ, "HOME": str(Path.cwd()), "TERM": "xterm"}
    printed = run(
        shell, "-c", program, *zero, SCRIPTS[shell], line, env=variables, timeout=60
    ).stdout
    if shell == "zsh":
        return set(re.sub(r"\x1b\[[\d;?]*[A-Za-z]|=", " ", printed).split())
    return {row.split("\t")[0].rpartition("=")[2] for row in printed.splitlines()}


@case
def commands_options_and_values():
    commands = set(re.findall(r"^  (\w+) +[A-Z]", run("kiln", "--help").stdout, re.M))
    options = set(
        re.findall(r"^  (?:-\w,)?(--[\w-]+)", run("kiln", "compile", "--help").stdout, re.M)
    )
    assert len(commands) > 10 and len(options) > 40
    for shell in SCRIPTS:
        assert commands <= offered(shell, "kiln "), shell
        assert options - {"--help"} <= offered(shell, "kiln compile --"), shell
        assert "--emit" not in offered(shell, "kiln info --"), shell
        assert {"gfx1100", "gfx1101"} <= offered(shell, "kiln compile -t gfx110"), shell
        assert {"iree-hip", "iree-cuda"} <= offered(shell, "kiln compile --emit=ir"), shell
        assert {"stats", "prune", "clear"} <= offered(shell, "kiln cache "), shell


@case
def another_shell():
    assert "bash, zsh or fish" in run("kiln", "completions", "csh", status=2).stderr
