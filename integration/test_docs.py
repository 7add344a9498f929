"""The commands in the docs work.

Every block marked `sh` is run, a page's blocks in order in one folder. One that cannot run here says why:
`sh cloud`, `sh cluster`, or `sh toolchain` for make, go and pip. Those are checked without being run.
The Python blocks are run too, on the pages where they are whole programs.
"""

import json
import re
import shlex
import shutil
from pathlib import Path

import lance
import lancedb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
from commands import ROOT, Command
from judge import assert_agrees, coverage_of
from manual import PROGRAMS, blocks_of, commands_of, flags_of, help_of, run_block, write_readings

PAGES = [str(path.relative_to(ROOT)) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])]
TOUR = "docs/tour.md"
RUN_PYTHON = {"README.md", "docs/python.md", "docs/migrating.md"}
NOT_RUN = {"sh cloud", "sh cluster", "sh toolchain"}
NOT_SHELL = {"go", "python", "json", "mermaid", "text", "yaml"}
OUR_CALL = re.compile(rf"(?:^|\| )\s*((?:lancebeam|{'|'.join(PROGRAMS)}) .*?)(?= \| | > | #|$)", re.M)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """The tables and files that the pages speak of."""
    folder = tmp_path_factory.mktemp("samples")
    write_readings(folder / "readings.lance")
    readings = lance.dataset(folder / "readings.lance").to_table()
    lancedb.connect(folder / "db").create_table("readings", readings)
    vectors = pa.FixedSizeListArray.from_arrays(np.random.default_rng(0).random(16_000, np.float32), 16)
    docs = pa.table({"id": range(1000), "embedding": vectors})
    tables.write(folder / "docs.lance", docs, 20)
    articles = {"body": ["The fox runs", "A hen"], "tags": [["wild"], ["farm", "bird"]]}
    tables.write(folder / "articles.lance", pa.table(articles), 1)
    events = pa.array(['{"user_id": 10}', "{}"], pa.json_())
    tables.write(folder / "events.lance", pa.table({"doc": events}), 1)
    (folder / "scores.csv").write_text("id,score\n1,0.5\n")
    (folder / "tags").mkdir()
    pq.write_table(pa.table({"_rowaddr": [2], "tag": ["two"]}), folder / "tags" / "0.parquet")
    pq.write_table(pa.table({"id": [3], "embedding": [[1.0] * 16]}), folder / "today.parquet")
    return folder


def check_readme(folder):
    query = lancedb.connect(folder / "db").open_table("readings").search().where("sensor = 'sensor-00042'")
    assert "sensor_idx" in query.explain_plan()


def check_indexes(folder):
    assert_agrees(folder / "articles.lance", "tags", ["array_has(tags, 'bird')"])
    assert_agrees(folder / "articles.lance", "body", ["contains(body, 'fox')"])
    assert coverage_of(folder / "readings.lance", "celsius_idx") == [list(range(8))]
    assert_agrees(folder / "readings.lance", "celsius")
    assert_agrees(folder / "readings.lance", "sensor")
    assert_agrees(folder / "events.lance", "doc", ["json_get_int(doc, 'user_id') > 9"])


def check_vectors(folder):
    assert coverage_of(folder / "docs.lance", "embedding_idx") == [list(range(20))]


def check_text(folder):
    found = lance.dataset(folder / "articles.lance").to_table(full_text_query='"foxes running"')
    assert found["body"].to_pylist() == ["The fox runs"]


def check_splits(folder):
    hot = lance.dataset(folder / "readings.lance").count_rows("celsius >= 30")
    assert pq.read_table(folder / "export").num_rows == hot > 0


def check_columns(folder):
    one, two, three = lance.dataset(folder / "docs.lance").take([1, 2, 3]).to_pylist()
    assert (one["score"], two["tag"], three["embedding"]) == (0.5, "two", [1.0] * 16)


def check_load(folder):
    assert lance.dataset(folder / "docs.lance").count_rows() == 1001
    assert lance.dataset(folder / "scores.lance").schema.field("score").type == pa.float32()


def check_compaction(folder):
    assert coverage_of(folder / "readings.lance", "sensor_idx") == [[8]]
    assert len(lance.dataset(folder / "readings.lance").versions()) == 2
    assert_agrees(folder / "readings.lance", "sensor")


def check_maintain(folder):
    assert len(lance.dataset(folder / "readings.lance").get_fragments()) == 1
    assert "1 with nothing to do" in (folder / "maintain.log").read_text()
    assert "lancebeam_table_rows{" in (folder / "lance.prom").read_text()


def check_choosing(folder):
    assert_agrees(folder / "readings.lance", "taken_at")
    assert coverage_of(folder / "docs.lance", "embedding_idx") == [list(range(20))]


def check_inputs(folder):
    assert lance.dataset(folder / "scores.lance").schema.field("score").type == pa.float32()


def check_python(folder):
    check_readme(folder)
    assert coverage_of(folder / "docs.lance", "embedding_idx") == [[20, 21]]
    assert lance.dataset(folder / "cities.lance").to_table()["rain"].to_pylist() == [None, 16]


def check_migrating(folder):
    rows = lance.dataset(folder / "readings.lance").to_table()
    assert np.allclose(rows["kelvin"], rows["celsius"].to_numpy() + 273.15)


OUTCOMES = {
    "README.md": check_readme,
    "docs/catalogs.md": check_readme,
    "docs/maintain.md": check_maintain,
    "docs/indexes.md": check_indexes,
    "docs/compaction.md": check_compaction,
    "docs/vectors.md": check_vectors,
    "docs/text.md": check_text,
    "docs/splits.md": check_splits,
    "docs/columns.md": check_columns,
    "docs/load.md": check_load,
    "docs/choosing.md": check_choosing,
    "docs/inputs.md": check_inputs,
    "docs/python.md": check_python,
    "docs/migrating.md": check_migrating,
}


def check_without_running(text):
    for call in OUR_CALL.findall(text.replace("\\\n", " ")):
        program, *args = shlex.split(call)
        Command(program)(*args, "--help")  # which is reached only if all before it parses
    for target in re.findall(r"^make (\S+)", text, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    for package in re.findall(r"^go (?:install|get) (\S+?)(?:/\.\.\.)?(?:@|\s)", text, re.MULTILINE):
        module = (ROOT / "go.mod").read_text().split()[1]
        assert package.startswith(module) and (ROOT / f".{package.removeprefix(module)}").is_dir()
    for script in re.findall(r"^((?:deploy|scripts)/\S+)", text, re.MULTILINE):
        assert (ROOT / script).exists()
    for template, values in re.findall(r"/(\w+\.json) .*?--parameters (\S+)", text, re.DOTALL):
        known = json.loads((ROOT / "deploy" / "dataflow" / template).read_text())["parameters"]
        assert set(re.findall(r"(\w+)=", values)) <= {parameter["name"] for parameter in known}


@pytest.mark.parametrize("page", [page for page in PAGES if page != TOUR])
def test_the_commands_of_a_page(page, samples, tmp_path, monkeypatch):
    folder, session = shutil.copytree(samples, tmp_path / "samples"), {}
    monkeypatch.chdir(folder)
    for label, text in blocks_of(page):
        if label == "sh":
            run_block(text, folder)
        elif label == "python" and page in RUN_PYTHON:
            exec(text, session)
        elif label == "crontab":
            run_block(text.split(maxsplit=5)[-1], folder)
        elif label in NOT_RUN:
            check_without_running(text)
        else:
            assert label in NOT_SHELL and not OUR_CALL.search(text), f"mark this block as sh:\n{text}"
    if page in OUTCOMES:
        OUTCOMES[page](folder)


def test_the_tour_on_a_table_that_lancedb_made(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    session, said = {}, ""
    for label, text in blocks_of(TOUR):
        if label == "python":
            exec(text, session)
            said += capsys.readouterr().out
        else:
            assert label == "sh"
            said += run_block(text, tmp_path)
    for promised in [
        "ScalarIndexQuery.*sensor_idx",
        "ANNSubIndex.*vector_idx",
        "83.3% covered",
        "Splits +3,",
        "\n120\n",
    ]:
        assert re.search(promised, said), said
    assert said.count("is right") == 2 and said.count("(2,000 rows not covered): wrote") == 2

    table = lancedb.connect("db").open_table("readings")
    assert [table.index_stats(name).num_unindexed_rows for name in ["sensor_idx", "vector_idx"]] == [0, 0]
    found = table.search().where("sensor = 's42'").limit(1000).to_arrow().sort_by("id").to_pylist()
    assert [(row["id"], row["place"]) for row in found] == [(i, "roof") for i in range(42, 12_000, 100)]
    assert Path("s42.csv").read_text().split() == ["id,sensor", *(f"{row['id']},s42" for row in found)]
    nearest = table.search(found[-1]["vector"]).limit(1).refine_factor(12_000)
    assert nearest.to_arrow()["id"].to_pylist() == [11_942]


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_examples_in_help(program):
    for command in commands_of(program):
        examples = help_of(program, *command).partition("Examples:")[2].partition("\n\n")[0]
        assert OUR_CALL.search(examples)
        check_without_running(examples)


def test_flags_that_the_text_names_exist():
    ours = {flag for p in PROGRAMS for command in commands_of(p) for flag in flags_of(p, *command)}
    # The benchmarks and the contributors' page speak of other programs' flags.
    for page in set(PAGES) - {"docs/benchmarks.md", "CONTRIBUTING.md"}:
        for flag in set(re.findall(r"`(--[a-z_]+)[ =`]", (ROOT / page).read_text())) - ours:
            assert "unknown flag" not in Command("buildindex").run(flag).stderr, page  # one of Beam's


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https://)([^)#\s]*)#?([^)\s]*)\)", prose_of(ROOT / page)):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    assert not page.startswith("docs/") or f"]({page})" in (ROOT / "README.md").read_text()


def prose_of(path):
    return re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL)
