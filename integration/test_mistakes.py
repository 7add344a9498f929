"""What new users get wrong, on a database that LanceDB made: each error says what to do next."""

import os
import shlex
import shutil
import subprocess

import lancedb
import pyarrow as pa
import pytest
from commands import Command, files_of

TABLE = "--dataset db/docs.lance"
BUILD = "--column id --type btree"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, buildindex, plansplits):
    folder, rows = tmp_path_factory.mktemp("mistakes"), 50_000
    vectors = pa.FixedSizeListArray.from_arrays(pa.array([0.5] * 2 * rows, pa.float32()), 2)
    data = pa.table({"id": range(rows), "title": ["some title"] * rows, "vector": vectors})
    lancedb.connect(folder / "db").create_table("docs", data)
    buildindex(dataset=folder / "db/docs.lance", column="id", type="btree")
    plansplits(dataset=folder / "db/docs.lance", output=folder / "splits.jsonl")
    (folder / "in.csv").write_text('id,"a,b",c\n1,2,3\n')
    return folder


@pytest.fixture
def run(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(line):
        program, *args = shlex.split(line)
        return Command(program).run(*args, stdin="")

    return run


@pytest.mark.parametrize(
    ("line", "code", "advice"),
    [
        (f"buildindex --dataset db {BUILD}", 1, "such as --dataset db/docs.lance."),
        ("lancebeam maintain --dataset db", 1, "For all of them, give --database db."),
        ("lancebeam status --database db --table docs", 2, "give --dataset DATABASE/TABLE.lance"),
        ("lancebeam compact --database db", 2, "give --dataset DATABASE/TABLE.lance"),
        ("lancebeam optimize --database db", 2, 'unknown command "optimize"; the choices are status, '),
        (f"buildindex --dataset db/docs {BUILD}", 1, "Did you mean --dataset db/docs.lance?"),
        ("plansplits --dataset db/docs.lance/data/", 1, "Did you mean --dataset db/docs.lance?"),
        ("mergecolumns --dataset in.csv --input in.csv --on id", 1, "DATABASE/TABLE.lance"),
        (f"buildindex list {TABLE} --branch dev", 1, "check --dataset_version and --branch"),
        (f"buildindex list {TABLE} --version 1", 2, "use --dataset_version"),
        ("buildindex", 2, "--dataset, --column and --type are required\nSee buildindex --help."),
        (f"buildindex drop {TABLE}", 2, "--name is required; the choices are id_idx\nSee buildindex"),
        (f"buildindex {TABLE} --column id", 2, "--type is required; the choices are btree, "),
        ("buildindex db/docs.lance", 2, "a table goes after --dataset"),
        ("mergecolumns db/docs.lance in.csv", 2, "a table goes after --dataset"),
        (f"buildindex {TABLE} list", 2, "name goes before the flags"),
        ("buildindex index", 2, 'unknown command "index"; the choices are build, merge'),
        (f"buildindex {TABLE} --column --type btree", 2, "--column needs a value"),
        (f"buildindex {TABLE} --column id --type", 2, "--type needs a value"),
        (f"buildindex {TABLE} --index-type btree", 2, "did you mean --type?"),
        ("buildindex -d db/docs.lance", 2, "unknown flag -d; did you mean --dataset?"),
        ("buildindex --replace=no", 2, "--replace: must be true or false"),
        ("buildindex --threads -1", 2, '--threads: "-1" is not a whole number'),
        (f"buildindex {TABLE} --column ID --type btree", 1, 'did you mean "id"?'),
        (f"buildindex {TABLE} --column vector --type btree", 1, "vectors take an ivf index"),
        (f"buildindex {TABLE} --column title --type ivf_pq", 1, "give other columns a btree"),
        (f"buildindex {TABLE} {BUILD} --replace=false", 1, "give another --name"),
        (f"buildindex {TABLE} --incremental --uncommitted", 2, "needs the index's --name"),
        (f"buildindex {TABLE} --name id --incremental", 1, 'the table has ["id_idx"]'),
        (f"buildindex commit {TABLE} --name x splits.jsonl", 1, "lines that buildindex --uncommitted"),
        (f"buildindex commit {TABLE} --name x -", 1, "the command that made them failed"),
        (f"plansplits {TABLE} --filter id = 3", 2, "with spaces needs quotes"),
        (f"plansplits read {TABLE}", 2, "which is a flag of: plan"),
        ("plansplits read db/docs.lance", 1, "lines that plansplits --dataset"),
        (f"mergecolumns {TABLE} --input in.csv --on title", 1, 'no column "title"; the choices are id'),
        (f"mergecolumns {TABLE} --input in.csv --on id --update", 1, "without --update"),
        (f"mergecolumns {TABLE} --input - --on id", 2, "save it as a file"),
    ],
)
def test_an_error_says_what_to_do(run, folder, line, code, advice):
    before, done = files_of(folder), run(line)
    assert (done.returncode, done.stdout) == (code, "") and advice in done.stderr, done.stderr
    assert len(done.stderr.splitlines()) <= 2 and files_of(folder) == before


@pytest.mark.parametrize(
    ("line", "out", "note"),
    [
        ("buildindex -dataset db/docs.lance -column=id -type btree -explain", "Writes", ""),
        (f"buildindex {TABLE} {BUILD} --page-size 7 --explain true", "--page_size 7", ""),
        (f"buildindex {TABLE} {BUILD} --metric dot --explain", "Writes", "--metric is a setting of ivf_pq"),
        (f"buildindex {TABLE} --name id_idx --incremental", "up to date", ""),
        ("plansplits read splits.jsonl --format CSV", "id,title,vector", ""),
        (f"plansplits {TABLE} --filter '-id > 1' --explain", "Refine", ""),
        (f"plansplits {TABLE} --filter 'id < 0'", "", "no row can match"),
        ("plansplits read -", "", "there are no splits"),
        (f"mergecolumns {TABLE} --input in.csv --on id --columns 'c, `a,b`' --explain", "c (int64), a,b", ""),
    ],
)
def test_what_is_no_error(run, line, out, note):
    done = run(line)
    assert done.returncode == 0 and out in done.stdout and note in done.stderr, done.stderr
    assert (bool(done.stdout), bool(done.stderr)) == (bool(out), bool(note))


def test_a_closed_pipe_ends_it_quietly(plansplits, folder):
    argv = plansplits.argv("read", folder / "splits.jsonl", format="csv")
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        assert reader.stdout.readline() == b"id,title,vector\n"
        reader.stdout.close()
        assert reader.stderr.read() == b""
    assert reader.returncode != 0


def test_a_read_only_table(buildindex, folder, tmp_path):
    # Permissions bind root only in a user namespace, where it has no privileges.
    unprivileged = ["unshare", "--user"] if os.geteuid() == 0 else []
    table = shutil.copytree(folder / "db/docs.lance", tmp_path / "t.lance")
    for path in [table, *table.rglob("*")]:
        path.chmod(0o555)

    def run(line):
        argv = [*unprivileged, buildindex.path, *line.split(), "--dataset", table]
        return subprocess.run(argv, capture_output=True, text=True)

    for line in [BUILD, f"{BUILD} --explain", "drop --name id_idx"]:
        done = run(line)
        assert done.returncode == 1 and "permission denied\nCheck that this user" in done.stderr, line
    assert "id_idx" in run("list").stdout
