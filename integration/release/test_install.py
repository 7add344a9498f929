"""An archive and `go install` give something that works outside the checkout. test_wheels.py has pip."""

import hashlib
import os
import re
import shutil
import uuid
from pathlib import Path

import lance
import pyarrow as pa
import pytest
import tables
from commands import ROOT
from shipping import COMMANDS, VERSION, assert_commands_work, commit_work_tree, dist, run, unpack

MODULE = "github.com/lancebeam/lancebeam"


def go_env(name):
    return run("go", "env", name, cwd=ROOT).strip()


def test_the_checksums_cover_every_archive_and_wheel():
    lines = (dist() / f"lancebeam_{VERSION}_checksums.txt").read_text().splitlines()
    archives = sorted([*dist().glob("*.tar.gz"), *dist().glob("*.whl")])
    assert {archive.suffix for archive in archives} == {".gz", ".whl"}
    assert sorted(lines) == sorted(
        f"{hashlib.sha256(a.read_bytes()).hexdigest()}  {a.name}" for a in archives
    )


def test_an_unpacked_archive(tmp_path):
    folder = unpack(go_env("GOOS"), go_env("GOARCH"), tmp_path)
    for page in ["README.md", *(path.relative_to(ROOT) for path in ROOT.glob("docs/*.md"))]:
        text = (folder / page).read_text()
        assert text == (ROOT / page).read_text()
        for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
            assert ((folder / page).parent / target).exists(), f"{page} links to {target}"
    assert [name for name in COMMANDS if not (folder / name).is_symlink()] == ["lancebeam"]
    assert_commands_work(folder, tmp_path)


def test_an_archive_holds_the_licence_of_every_module_in_it(tmp_path):
    folder = unpack(go_env("GOOS"), go_env("GOARCH"), tmp_path)
    modules = set(re.findall(r"^\tdep\t(\S+)", run("go", "version", "-m", *COMMANDS, cwd=folder), re.M))
    assert "github.com/apache/beam/sdks/v2" in modules
    for module in modules:
        assert any(path.is_file() for path in (folder / "licenses" / module).iterdir()), module


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A tag of the work tree in a local repository, and an environment in which Go fetches it from there.

    The usual module cache is used, since another would have every dependency compiled again.
    """
    repository, tag = tmp_path_factory.mktemp("origin"), f"v0.0.0-test{uuid.uuid4().hex}"
    commit_work_tree(repository)
    run("git", "tag", tag, cwd=repository)
    config = tmp_path_factory.mktemp("git") / "config"
    config.write_text(f'[url "{repository.as_uri()}"]\ninsteadOf = https://{MODULE}\n')
    env = os.environ | {
        "GIT_CONFIG_GLOBAL": str(config),
        "GIT_ALLOW_PROTOCOL": "file",
        "GOPRIVATE": MODULE,
        "GONOPROXY": MODULE,
        "GOPROXY": go_env("GOPROXY").removesuffix(",direct"),
        "GOSUMDB": "off",
        "GOWORK": "off",
        "CGO_ENABLED": "0",
    }
    yield tag, env
    forget(tag)


def forget(tag):
    """Takes the tag, and the clone that it came through, out of the module cache."""
    cache = Path(go_env("GOMODCACHE"))
    unpacked = cache / f"{MODULE}@{tag}"
    for folder, _, _ in os.walk(unpacked):
        os.chmod(folder, 0o755)
    shutil.rmtree(unpacked, ignore_errors=True)
    downloads = cache / "cache/download" / MODULE / "@v"
    for file in [*downloads.glob(f"{tag}.*"), *downloads.glob("list")]:
        file.unlink()
    for note in cache.glob("cache/vcs/*.info"):
        if note.read_text().endswith(f":https://{MODULE}"):
            shutil.rmtree(note.with_suffix(""), ignore_errors=True)
            note.unlink()


def test_go_install(published, tmp_path):
    tag, env = published
    run("go", "install", f"{MODULE}/cmd/...@{tag}", cwd=tmp_path, env=env | {"GOBIN": str(tmp_path / "bin")})
    assert f"{MODULE}\t{tag}" in run("go", "version", "-m", "bin/buildindex", cwd=tmp_path)
    assert_commands_work(tmp_path / "bin", tmp_path)


def test_a_module_that_imports_lanceio_and_transforms(published, tmp_path):
    tag, env = published
    shutil.copy(ROOT / "examples/computecolumn/main.go", tmp_path)
    run("go", "mod", "init", "example.invalid/lengths", cwd=tmp_path, env=env)
    run("go", "get", f"{MODULE}@{tag}", cwd=tmp_path, env=env)
    run("go", "build", "-mod=mod", cwd=tmp_path, env=env)

    titles = [None if i % 7 == 0 else "é" * (i % 11) for i in range(500)]
    tables.write(tmp_path / "t.lance", pa.table({"title": titles}), 3)
    run(tmp_path / "lengths", "--dataset", "t.lance", "--column", "title", cwd=tmp_path, env={})
    lengths = lance.dataset(tmp_path / "t.lance").to_table()["length"].to_pylist()
    assert lengths == [None if title is None else len(title) for title in titles]
