"""A target that lacks a tool says what to install, before it does anything."""

import shutil
import subprocess
import sys

import pytest
from commands import ROOT

TOOLS = "go python3 ip unshare nsenter java mvn qemu-aarch64-static git tar protoc".split()
OLD_GO = "echo 'go: go.mod requires a newer go' >&2; exit 1"
NO_VENV = 'case "$2" in *venv*) exit 1; esac'
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has network namespaces")


@pytest.mark.parametrize(
    ("target", "tool", "script", "advice"),
    [
        ("demo", "go", None, "go.dev/dl"),
        ("demo", "go", OLD_GO, "or later: https://go.dev/dl"),
        ("test", "python3", None, "Python 3.11"),
        ("test", "python3", "exit 1", "Python 3.11"),
        ("test", "python3", NO_VENV, "python3-venv"),
        pytest.param("test", "ip", None, "iproute2", marks=on_linux),
        pytest.param("test", "unshare", None, "util-linux", marks=on_linux),
        pytest.param("test", "unshare", "exit 1", "user namespaces", marks=on_linux),
        ("test-runners", "java", None, "openjdk"),
        ("test-runners", "mvn", None, "maven"),
        ("test-arm64", "qemu-aarch64-static", None, "qemu-user-static"),
        ("test-install", "git", None, "Debian: git"),
        ("lint", "git", None, "Debian: git"),
        ("dist", "tar", None, "Debian: tar"),
        ("generate", "protoc", None, "protobuf-compiler"),
    ],
)
def test_a_missing_or_unfit_tool_is_named(target, tool, script, advice, tmp_path):
    for name in ["Makefile", "go.mod", "scripts/need.sh", "integration/requirements.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    path = tmp_path / "path"
    path.mkdir()
    for name, body in (dict.fromkeys(TOOLS, "") | {tool: script}).items():
        if body is not None:
            (path / name).write_text(f"#!/bin/sh\n{body}\n")
            (path / name).chmod(0o755)

    argv = [shutil.which("make"), target]
    done = subprocess.run(argv, cwd=tmp_path, env={"PATH": str(path)}, capture_output=True, text=True)
    assert done.returncode != 0
    assert done.stderr.startswith("This needs") and advice in done.stderr, done.stderr
    assert done.stdout == ""
