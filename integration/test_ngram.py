"""NGRAM indexes, judged by stock Lance."""

import struct

import lance
import numpy as np
import pyarrow as pa
import pytest
import tables
from commands import files_of
from judge import assert_agrees, segments_of
from lance.file import LanceFileReader
from releases import stock

FILTERS = ["contains(text, 'maple')", "contains(text, 'w17 ')", "text LIKE '%new%'"]


def rows(count, first=0):
    words = np.random.default_rng(first).choice(["Maple", "maple", "owl", "café", "天气", "a-b"], (count, 3))
    texts = [None if i % 9 == 0 else f"{' '.join(words[i, : i % 4])} w{i % 40} " for i in range(count)]
    return pa.table({"id": np.arange(first, first + count), "text": texts})


def file_of(path, name):
    (segment,) = segments_of(path, name)
    return path / "_indices" / segment.uuid / "ngram_postings.lance"


def postings(path, name):
    return LanceFileReader(str(file_of(path, name))).read_all().to_table()


@pytest.mark.parametrize(("type", "version"), [(pa.string(), "2.2"), (pa.large_string(), "2.0")])
def test_needles_with_and_without_trigrams(buildindex, tmp_path, type, version):
    texts = ["maple", "ample", "pé", None, "天气很好", "a-b c", "", "Acme™ Straße"]
    tables.write(tmp_path, pa.table({"text": pa.array(texts, type)}), 2, data_storage_version=version)
    assert buildindex.json(dataset=tmp_path, column="text", type="ngram")["rows_read"] == len(texts)
    assert_agrees(
        tmp_path, "text", [f"contains(text, '{s}')" for s in ["ple", "天气很", "a-b", "me™", "aße"]]
    )
    short = ["contains(text, 'pl')", "contains(text, 'é')", "NOT contains(text, 'map')"]
    assert_agrees(tmp_path, "text", short, must_use=False)
    buildindex("verify", dataset=tmp_path, name="text_idx")


def test_the_postings_are_stocks_for_every_character(buildindex, tmp_path):
    """Each character stands between two letters. Rows with one trigram are far apart, so no set has runs."""
    characters = [chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000]
    texts = [" ".join(f"x{c}y" for c in characters[i : i + 64]) for i in range(0, len(characters), 64)]
    spaced = [each for text in [None, *texts] for each in (text, "")]
    tables.write(tmp_path, pa.table({"text": spaced}), 3).create_scalar_index("text", "NGRAM", name="stock")
    buildindex(dataset=tmp_path, column="text", type="ngram", name="ours")
    assert postings(tmp_path, "ours").equals(postings(tmp_path, "stock"))
    buildindex("verify", dataset=tmp_path, name="stock")


@pytest.mark.parametrize("texts", [[], [None, None], ["", "ab"]])
def test_no_trigrams(buildindex, tmp_path, texts):
    tables.write(tmp_path, pa.table({"text": pa.array(texts, pa.string())}), 1)
    buildindex(dataset=tmp_path, column="text", type="ngram")
    assert_agrees(tmp_path, "text", FILTERS[:1], must_use=bool(texts))
    tables.append(tmp_path, pa.table({"text": ["maple"]}))
    buildindex(dataset=tmp_path, name="text_idx", incremental=True)
    assert_agrees(tmp_path, "text", FILTERS[:1])
    buildindex("verify", dataset=tmp_path, name="text_idx")


@pytest.mark.parametrize(
    ("release", "stable", "version"), [("judge", False, 0), ("judge", True, 1), ("14", True, 0)]
)
def test_stocks_segments(buildindex, compact, tmp_path, release, stable, version):
    path, seed = tmp_path / "t", tmp_path / "seed"
    lance.write_dataset(rows(2000), seed)
    create = f"""
data = lance.dataset({str(seed)!r}).to_table()
dataset = lance.write_dataset(data[:1500], path, max_rows_per_file=500, enable_stable_row_ids={stable})
dataset.create_scalar_index("text", "NGRAM")
dataset = lance.write_dataset(data[1500:], path, mode="append")
dataset.delete("id % 7 = 0")
dataset.update({{"text": "'new owl'"}}, where="id % 50 = 9")
"""
    stock(release, path, create)
    buildindex("verify", dataset=path, name="text_idx")
    assert buildindex.json(dataset=path, name="text_idx", incremental=True)["rows_read"] < 500
    assert_agrees(path, "text", [*FILTERS, "regexp_like(text, 'm.ple')"])
    assert compact.json(dataset=path, target_rows_per_fragment=800)["fragments_added"] == 2
    assert {segment.index_version for segment in segments_of(path, "text_idx")} == {version}
    buildindex("verify", dataset=path, name="text_idx")
    carry_on = f"""
judge.assert_agrees(path, "text", {FILTERS})
lance.write_dataset(lance.dataset(path).head(100), path, mode="append").optimize.optimize_indices()
lance.dataset(path).optimize.compact_files()
judge.assert_agrees(path, "text", {FILTERS})
"""
    stock(release, path, carry_on)
    buildindex("verify", dataset=path, name="text_idx")


def test_an_older_writer_cannot_compact_an_index_of_addresses(buildindex, tmp_path):
    tables.write(tmp_path, rows(100), 2, enable_stable_row_ids=True)
    version = buildindex.json(dataset=tmp_path, column="text", type="ngram")["version"]
    stock(
        "14", tmp_path, "import pytest; pytest.raises(Exception, lance.dataset(path).optimize.compact_files)"
    )
    assert lance.dataset(tmp_path).version == version


def test_verify_names_the_row(buildindex, tmp_path):
    tables.write(tmp_path, pa.table({"text": ["owl", "maple"]}), 1)
    buildindex(dataset=tmp_path, column="text", type="ngram")
    file = file_of(tmp_path, "text_idx")
    # A set of one row ends with its offset, 16, and the row. The table has no row 9.
    file.write_bytes(file.read_bytes().replace(struct.pack("<IH", 16, 1), struct.pack("<IH", 16, 9), 1))
    done = buildindex.run("verify", dataset=tmp_path, name="text_idx")
    assert done.returncode != 0
    assert "row 1: the row needs 3 entries, and the index has 2" in done.stdout + done.stderr


@pytest.mark.parametrize("values", [[1], [b"abc"], [["abc"]], pa.array(["{}"], pa.json_())])
def test_other_types_are_refused(buildindex, tmp_path, values):
    tables.write(tmp_path, pa.table({"text": values}), 1)
    before = files_of(tmp_path)
    assert "it takes a string" in buildindex.fails(dataset=tmp_path, column="text", type="ngram")
    assert files_of(tmp_path) == before
