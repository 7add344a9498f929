"""What the tests of a release share. LANCEBEAM_DIST names the folder of the archives and wheels."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import lance
import tables
from commands import ROOT
from judge import assert_agrees, coverage_of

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


def commit_work_tree(repository):
    """Makes a repository of the checkout, with its uncommitted changes."""
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file() or (ROOT / name).is_symlink():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name, follow_symlinks=False)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for args in [["init"], ["add", "."], [*author, "commit", "-m", "Release"]]:
        run("git", *args, cwd=repository, env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull})


def assert_maintains(command, folder):
    """A bare process compacts a database's table, refreshes stock Lance's index and removes old versions."""
    assert ROOT not in folder.parents
    table = folder / "db" / "t.lance"
    tables.write(table, tables.rows(2000), 4).create_scalar_index("key", "BTREE")
    tables.append(table, tables.rows(1000, 2000))
    run(*command, "maintain", "--database", "db", "--older_than", "0s", cwd=folder, env={})
    dataset = lance.dataset(table)
    (fragment,) = dataset.get_fragments()
    assert dataset.to_table()["id"].to_pylist() == list(range(3000)) and len(dataset.versions()) == 1
    assert coverage_of(table, "key_idx") == [[fragment.fragment_id]]
    assert_agrees(table, "key")


def assert_commands_work(programs, folder, launcher=()):
    """Each reports its version, and stock Lance agrees with what a bare process builds and maintains."""
    assert ROOT not in folder.parents
    for command in COMMANDS:
        reported = run(*launcher, programs / command, "--version", cwd=folder, env={})
        assert reported == f"{command} {VERSION}\n"
    tables.write(folder / "t.lance", tables.rows(20_000), 4)
    flags = "--dataset t.lance --column key --type btree --num_segments 2".split()
    run(*launcher, programs / "buildindex", *flags, cwd=folder, env={})
    assert_agrees(folder / "t.lance", "key")
    assert_maintains([*launcher, programs / "lancebeam"], folder)
