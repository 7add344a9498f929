"""The wheels hold what their names say, and each way of using pip gives the command and the module."""

import json
import os
import shutil
import stat
import subprocess
import sys
import zipfile

import lance
import pyarrow as pa
import pytest
import tables
from commands import ROOT
from judge import assert_agrees
from packaging import tags
from packaging.utils import parse_wheel_filename
from shipping import VERSION, assert_maintains, commit_work_tree, dist, run

# What pip asks for on the oldest system that each wheel is for.
PLATFORMS = {
    "linux/amd64": {"manylinux_2_17_x86_64", "musllinux_1_1_x86_64"},
    "linux/arm64": {"manylinux_2_17_aarch64", "musllinux_1_1_aarch64"},
    "darwin/amd64": {"macosx_12_0_x86_64"},
    "darwin/arm64": {"macosx_12_0_arm64"},
}
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]


def tags_of(wheel):
    return parse_wheel_filename(wheel.name)[3]


def our_wheel():
    (wheel,) = [wheel for wheel in dist().glob("*.whl") if tags_of(wheel) & set(tags.sys_tags())]
    return wheel


def install(folder, *what, cwd=None, env=None):
    """Returns the programs of a new environment that has nothing else."""
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv", cwd=folder)
    programs = folder / "venv" / "bin"
    run(*PIP, "--python", programs / "python", "install", *what, cwd=cwd or folder, env=env)
    return programs


def assert_package_works(programs, folder):
    """Nothing is on the PATH, so neither Go nor another lancebeam can help."""
    assert run(programs / "lancebeam", "--version", cwd=folder, env={}) == f"lancebeam {VERSION}\n"
    assert_maintains([programs / "lancebeam"], folder)

    tables.write(folder / "m.lance", tables.rows(1000), 4)
    code = """import importlib.metadata, lancebeam
lancebeam.create_index("m.lance", "key", "BTREE")
print(lancebeam.maintain("m.lance").after.fragments)
print(lancebeam.__version__, importlib.metadata.version("lancebeam"), lancebeam.__file__)"""
    *said, file = run(programs / "python", "-c", code, cwd=folder, env={}).split()
    assert said == ["1", VERSION, VERSION] and file.startswith(str(programs.parent))
    assert len(lance.dataset(folder / "m.lance").get_fragments()) == 1
    assert_agrees(folder / "m.lance", "key")


def test_a_built_wheel_needs_no_go(tmp_path):
    assert all(wheel.stat().st_size < 100_000_000 for wheel in dist().glob("*.whl"))
    programs = install(tmp_path, "--no-index", "--no-deps", our_wheel(), env={"PATH": ""})
    assert_package_works(programs, tmp_path)


@pytest.mark.parametrize("way", ["clone", "git_url"])
def test_pip_builds_from(way, tmp_path):
    commit_work_tree(tmp_path / "origin")
    if way == "clone":
        run("git", "clone", "origin", "clone", cwd=tmp_path)
        programs = install(tmp_path, ".", cwd=tmp_path / "clone")
        assert run("git", "status", "--porcelain", cwd=tmp_path / "clone") == ""
        shutil.rmtree(tmp_path / "clone")
    else:
        programs = install(tmp_path, f"git+{(tmp_path / 'origin').as_uri()}")
    shutil.rmtree(tmp_path / "origin")
    assert_package_works(programs, tmp_path)

    # pip brought pyarrow, and the example needs no more.
    tables.write(tmp_path / "r.lance", pa.table({"celsius": [0.0, 100.0]}), 2)
    example = shutil.copy(ROOT / "examples/worker_pool.py", tmp_path)
    run(programs / "python", example, "r.lance", cwd=tmp_path, env={})
    assert lance.dataset(tmp_path / "r.lance").to_table()["fahrenheit"].to_pylist() == [32, 212]


def test_pip_says_that_a_clone_needs_go(tmp_path):
    for tool in ["sh", "dirname"]:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    argv = [*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT]
    done = subprocess.run(argv, env=os.environ | {"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode != 0 and "This needs Go" in done.stderr and "Traceback" not in done.stderr


def test_each_platform_gets_its_own_binary_and_tags(tmp_path):
    """Compiling for another platform takes minutes, so here `go build` only writes the platform's name."""
    (tmp_path / "go").write_text(
        f'#!/bin/sh\n[ "$1" = build ] || exec {shutil.which("go")} "$@"\n'
        'while [ "$1" != -o ]; do shift; done\nprintf %s "$GOOS/$GOARCH" >"$2"\nchmod +x "$2"\n'
    )
    (tmp_path / "go").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHON": sys.executable}
    run(ROOT / "scripts/dist.sh", "out", *PLATFORMS, cwd=tmp_path, env=env)

    found = {}
    sources = {f"lancebeam/{file.name}" for file in ROOT.glob("python/lancebeam/*") if file.is_file()}
    for wheel in tmp_path.glob("out/*.whl"):
        with zipfile.ZipFile(wheel) as files:
            found[files.read("lancebeam/lancebeam").decode()] = {tag.platform for tag in tags_of(wheel)}
            assert files.getinfo("lancebeam/lancebeam").external_attr >> 16 & stat.S_IXOTH
            names = [
                name for name in files.namelist() if not name.startswith(f"lancebeam-{VERSION}.dist-info/")
            ]
            assert "lancebeam/licenses/github.com/apache/beam/sdks/v2/LICENSE" in names
            assert sorted(n for n in names if "/licenses/" not in n) == sorted(
                sources | {"lancebeam/lancebeam"}
            )
            lines = files.read(f"lancebeam-{VERSION}.dist-info/WHEEL").decode().splitlines()
            assert "Root-Is-Purelib: false" in lines
            assert {
                t for line in lines if line.startswith("Tag: ") for t in tags.parse_tag(line[5:])
            } == tags_of(wheel)
    assert found == PLATFORMS


def test_a_type_checker_sees_the_installed_types(tmp_path):
    programs = install(tmp_path, "--no-index", "--no-deps", our_wheel())
    (tmp_path / "user.py").write_text(
        "import lancebeam\n"
        "rows: int = lancebeam.maintain('t', older_than='7d').after.rows\n"
        "failed: int = lancebeam.maintain(database='db').failed\n"
        "lancebeam.compact('t', threads='two')\n"
        "lancebeam.status('t').helthy\n"
    )
    argv = [sys.executable, "-m", "mypy", "--strict", "--python-executable", programs / "python", "user.py"]
    said = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error:" in line] == ["4", "5"], said


NOTEBOOK = """
import json, sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel()
outputs = []
try:
    client.execute_interactive(sys.argv[1], output_hook=outputs.append, timeout=120)
finally:
    manager.shutdown_kernel(now=True)
print(json.dumps([[output["msg_type"], output["content"]] for output in outputs]))
"""


def test_progress_in_a_notebook(tmp_path):
    programs = install(tmp_path, our_wheel(), "ipykernel")
    tables.write(tmp_path / "t.lance", tables.rows(1000), 4)
    cell = "import lancebeam; lancebeam.create_index('t.lance', 'key', 'BTREE');"
    outputs = json.loads(
        run(programs / "python", "-c", NOTEBOOK, cell, cwd=tmp_path, env={"HOME": str(tmp_path)})
    )
    kinds, contents = zip(*(o for o in outputs if o[0] not in ["status", "execute_input"]), strict=True)
    assert kinds[0] == "display_data" and set(kinds[1:]) == {"update_display_data"}, outputs
    assert '<progress value="1000" max="1000">' in contents[-1]["data"]["text/html"]
    assert_agrees(tmp_path / "t.lance", "key")
