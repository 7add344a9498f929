"""Shell completion, with Tab pressed in a real bash."""

import os
import pty
import re
import select
import shlex
import subprocess

import lance
import pyarrow as pa
import pytest
from commands import Command
from manual import ENVIRONMENT, commands_of, flags_of

# Ctrl-T reports the line as it stands, and empties it.
SETUP = r"""
for name in lancebeam buildindex plansplits mergecolumns; do eval "$($name completion bash)"; done
bind -x '"\C-t": printf "<<%s>>\n" "$READLINE_LINE"; READLINE_LINE='
bind '"\C-o": insert-completions'
"""


@pytest.fixture(scope="module")
def press(tmp_path_factory):
    """Types keys into bash, and returns the line that they leave."""
    assert subprocess.run(["bash", "-c", "((BASH_VERSINFO >= 4))"]).returncode == 0, "install bash 4 or later"
    folder = tmp_path_factory.mktemp("completion")
    data = {"sensor": [1], "taken at": [2], "place": [{"city": "x"}], "bad\x1b[2J": [3], "$(touch run)": [4]}
    lance.write_dataset(pa.table(data), folder / "my table.lance").create_scalar_index("sensor", "BTREE")
    (folder / "splits.jsonl").touch()
    (folder / ".rc").write_text(SETUP + "PS1='<<ready>>'")
    ours, theirs = pty.openpty()
    env = {**ENVIRONMENT, "HOME": str(folder), "TERM": "dumb", "INPUTRC": os.devnull}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    argv = ["bash", "--noprofile", "--rcfile", ".rc", "-i"]
    bash = subprocess.Popen(argv, cwd=folder, env=env, start_new_session=True, **streams)

    def read_until(pattern):
        seen = ""
        while not (found := re.search(pattern, seen, re.DOTALL)):
            assert select.select([ours], [], [], 120)[0], seen
            seen += os.read(ours, 4096).decode()
        return found

    def press(keys):
        os.write(ours, keys.encode() + b"\x14")
        return read_until(r"<<(?!ready)(.*?)>>.*<<ready>>")[1]

    read_until("<<ready>>")
    yield press
    bash.kill()
    bash.wait()
    os.close(ours)
    os.close(theirs)


TABLE = r"--dataset my\ table.lance"


@pytest.mark.parametrize(
    ("typed", "added"),
    [
        ("lancebeam buil", "dindex "),
        ("lancebeam buildindex --type zo", "nemap "),
        ("buildindex ver", "ify "),
        ("buildindex --incr", "emental "),
        ("buildindex --type zo", "nemap "),
        ("buildindex --type=ivf_f", "lat "),
        ("buildindex --metric c", "osine "),
        ("buildindex --replace=f", "alse "),
        ("buildindex --runner fl", "ink "),
        ("buildindex --action=clean --rem", "ove "),
        ("buildindex --dataset my", r"\ table.lance/"),
        ("buildindex --dataset=my", r"\ table.lance/"),
        ("buildindex --threads sp", ""),
        (f"buildindex {TABLE} --column se", "nsor "),
        (f"buildindex {TABLE} --column ta", r"ken\ at "),
        (f"buildindex {TABLE} --column place.", "city "),
        (f"buildindex {TABLE} --column ba", ""),
        (rf"buildindex {TABLE} --column \$", r"\(touch\ run\) "),
        ("buildindex --dataset absent --column sp", ""),
        ("buildindex drop --dataset ~/'my table.lance' --name ", "sensor_idx "),
        (f"plansplits {TABLE} --columns sensor,_rowa", "ddr "),
        ("true | plansplits read --format p", "arquet "),
        ("plansplits read --json sp", "lits.jsonl "),
        (f"mergecolumns {TABLE} --on s", "ensor "),
        ("mergecolumns --input sp", "lits.jsonl "),
        ("mergecolumns completion z", "sh "),
    ],
)
def test_tab(press, typed, added):
    assert press(typed + "\t").replace(r"\,", ",") == typed + added


@pytest.mark.parametrize("name", ["buildindex", "plansplits", "mergecolumns"])
def test_it_offers_the_flags_that_help_shows(press, name):
    for command in commands_of(name):
        offered = shlex.split(press(f"{name} {' '.join(command)} --\x0f"))[1 + len(command) :]
        assert set(offered) == flags_of(name, *command)


def test_each_shell_has_a_script():
    for shell in ["zsh", "fish"]:
        script = Command("plansplits")("completion", shell)
        assert "__complete" in script and "_plansplits" in script
    assert "bash, zsh, fish" in Command("plansplits").fails("completion", "csh", code=2)
