"""What the tests of a release share. LANCEBEAM_DIST names the folder of the archives."""

import os
import re
import subprocess
import tarfile
from pathlib import Path

import tables
from commands import ROOT
from judge import assert_agrees

COMMANDS = sorted(path.name for path in (ROOT / "cmd").iterdir())
VERSION = re.search(r'Number = "(.*)"', (ROOT / "internal/base/version/version.go").read_text())[1]


def run(*argv, cwd, env=None):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{argv}\n{done.stdout}{done.stderr}"
    return done.stdout


def dist():
    return Path(os.environ["LANCEBEAM_DIST"]).resolve()


def unpack(system, arch, into):
    """Returns the archive's one folder."""
    name = f"lancebeam_{VERSION}_{system}_{arch}"
    with tarfile.open(dist() / f"{name}.tar.gz") as archive:
        assert {member.split("/")[0] for member in archive.getnames()} == {name}
    run("tar", "-xzf", dist() / f"{name}.tar.gz", cwd=into)
    return into / name


def assert_commands_work(programs, folder, launcher=()):
    """Each reports its version, and stock Lance agrees with an index built by a bare process."""
    assert ROOT not in folder.parents
    for command in COMMANDS:
        reported = run(*launcher, programs / command, "--version", cwd=folder, env={})
        assert reported == f"{command} {VERSION}\n"
    tables.write(folder / "t.lance", tables.rows(20_000), 4)
    flags = "--dataset t.lance --column key --type btree --num_segments 2".split()
    run(*launcher, programs / "buildindex", *flags, cwd=folder, env={})
    assert_agrees(folder / "t.lance", "key")
