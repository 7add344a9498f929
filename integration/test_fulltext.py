"""Searches give the same rows and scores on our full-text index as on stock's."""

import json
import shutil
from functools import cache

import lance
import lancedb
import numpy as np
import pyarrow as pa
import pytest
from commands import files_of
from judge import segments_of
from lance.file import LanceFileReader
from lance.query import BooleanQuery, BoostQuery, FullTextOperator, MatchQuery, Occur, PhraseQuery
from releases import stock

COMMON = "the fox a owl Running hen of Cafés internal elk very naïve 天气 42 jumps".split()
WORDS = np.array(COMMON + [f"w{i}x" for i in range(3000)])


@cache
def rows(first, count):
    """Words of falling frequency, with some empty rows, nulls and long rows."""
    random = np.random.default_rng(first)
    lengths = np.where(random.random(count) < 0.002, 3000, random.integers(0, 30, count))
    texts = [" ".join(WORDS[(random.zipf(1.3, n) - 1) % len(WORDS)]) for n in lengths]
    ids = np.arange(first, first + count)
    return pa.table({"id": ids, "text": pa.array(texts, mask=ids % 41 == 0)})


def match(text, **options):
    return MatchQuery(text, "text", **options)


QUERIES = [
    match("fox"),
    match("run cafe w7x"),
    match("internal 天气", operator=FullTextOperator.AND),
    match("w12y", fuzziness=1),
    BooleanQuery([(Occur.MUST, match("owl")), (Occur.SHOULD, match("42")), (Occur.MUST_NOT, match("hen"))]),
    BoostQuery(match("elk"), match("very")),
]
PHRASES = [PhraseQuery("fox the owl", "text"), PhraseQuery("owl hen", "text", slop=2)]


def search(table, query, **options):
    dataset = lance.dataset(table)
    assert "Flat" not in dataset.scanner(full_text_query=query).explain_plan()
    found = dataset.to_table(columns=["id", "_score"], full_text_query=query, **options)
    return dict(zip(found["id"].to_pylist(), found["_score"].to_pylist(), strict=True))


def assert_same(ours, theirs, queries=QUERIES + PHRASES):
    """With a limit, Lance skips documents by the bounds that the index stores."""
    for query in queries:
        want = search(theirs, query)
        assert want and search(ours, query) == pytest.approx(want, rel=1e-5), query
        best = sorted(search(ours, query, limit=7).values())
        assert best == pytest.approx(sorted(want.values())[-7:], rel=1e-5), query


def stocks_copy(table, **options):
    """The table with an index that stock Lance has just built."""
    copy = table.with_name("stock")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(table, copy)
    lance.dataset(copy).create_scalar_index("text", "INVERTED", **options)
    return copy


def as_flags(options):
    def text(value):
        return ",".join(value) if isinstance(value, list) else str(value).lower()

    return [f"--{name}={text(value)}" for name, value in options.items()]


def indexed(buildindex, path, values, **options):
    lance.write_dataset(pa.table({"id": np.arange(len(values)), "text": values}), path)
    buildindex(*as_flags(options), dataset=path, column="text", type="fts")
    return path


def verify(buildindex, path):
    assert buildindex.json("verify", dataset=path, name="text_idx")["uncovered_rows"] == 0


def merge(buildindex, path, **flags):
    listed = buildindex("list", dataset=path, name="text_idx", segments=True)
    merged = buildindex("merge", "-", dataset=path, stdin=listed, **flags)
    buildindex("commit", "-", dataset=path, name="text_idx", stdin=merged)


def metadata_of(table):
    (segment,) = segments_of(table, "text_idx")
    file = table / "_indices" / segment.uuid / "metadata.lance"
    return LanceFileReader(str(file)).metadata().schema.metadata


@pytest.mark.parametrize(
    ("stable", "segments", "version"), [(False, 1, "2.0"), (False, 3, "2.1"), (True, 2, "2.2")]
)
def test_through_a_tables_life(buildindex, compact, tmp_path, stable, segments, version):
    path = tmp_path / "t"
    layout = {"max_rows_per_file": 2000, "enable_stable_row_ids": stable, "data_storage_version": version}
    lance.write_dataset(rows(0, 8000), path, **layout).delete("id % 97 = 5")
    buildindex(dataset=path, column="text", type="inverted", with_position=True, num_segments=segments)
    theirs = stocks_copy(path, with_position=True)
    assert_same(path, theirs)
    verify(buildindex, theirs)

    # Stock Lance goes on with both.
    for table in (path, theirs):
        dataset = lance.write_dataset(rows(10_000, 500), table, mode="append")
        dataset.optimize.optimize_indices()
        dataset.delete("id % 5 = 1")
    assert_same(path, theirs)
    for table in (path, theirs):
        lance.dataset(table).optimize.compact_files()
        lance.dataset(table).optimize.optimize_indices(num_indices_to_merge=10)
    assert_same(path, theirs)

    # And we go on with what it made.
    lance.write_dataset(rows(20_000, 500), path, mode="append").delete("id % 7 = 1")
    buildindex(dataset=path, name="text_idx", incremental=True)
    compact(dataset=path)
    merge(buildindex, path)
    verify(buildindex, path)
    assert_same(path, stocks_copy(path, with_position=True))


def test_the_posting_lists_are_stocks(buildindex, tmp_path):
    def lists(table):
        (segment,) = segments_of(table, "text_idx")
        (file,) = (table / "_indices" / segment.uuid).glob("*_invert.lance")
        found = LanceFileReader(str(file)).read_all().to_table().drop_columns("_max_score").to_pylist()
        return sorted(str(row | {"_posting": [block[4:] for block in row["_posting"]]}) for row in found)

    path = indexed(buildindex, tmp_path / "t", rows(0, 8000)["text"], with_position=True)
    theirs = stocks_copy(path, with_position=True, num_workers=1)
    assert lists(path) == lists(theirs)
    assert [index.details for index in lance.dataset(path).describe_indices()] == [
        index.details for index in lance.dataset(theirs).describe_indices()
    ]


@pytest.mark.parametrize(
    "options",
    [
        {
            "base_tokenizer": "whitespace",
            "lower_case": False,
            "ascii_folding": False,
            "max_token_length": None,
        },
        {"base_tokenizer": "raw", "stem": False, "max_token_length": 9},
        {"base_tokenizer": "ngram", "min_ngram_length": 2, "max_ngram_length": 4},
        {"base_tokenizer": "ngram", "prefix_only": True},
        {"language": "French", "custom_stop_words": ["owl", "elk"]},
        {"remove_stop_words": False},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_options(buildindex, tmp_path, options):
    path = indexed(buildindex, tmp_path / "t", rows(0, 1000)["text"], **options)
    theirs = stocks_copy(path, **options)
    assert_same(path, theirs, [match("fox"), match("the fox")])
    ours, stocks = (json.loads(metadata_of(table)[b"params"]) for table in (path, theirs))
    assert ours.items() <= stocks.items()
    verify(buildindex, theirs)


def test_rows_without_tokens_are_no_documents(buildindex, tmp_path):
    path = indexed(buildindex, tmp_path / "t", ["red fox", "blue fox jumps", "", "   ", None])
    assert search(path, "red") == {0: pytest.approx(0.7549, abs=1e-4)}


@pytest.mark.parametrize("kind", [pa.list_(pa.string()), pa.large_list(pa.large_string())], ids=str)
def test_lists(buildindex, tmp_path, kind):
    values = pa.array([["red fox", None, "red hen"], [], None, ["blue hen"], ["", "owl", ""]], kind)
    path = indexed(buildindex, tmp_path / "t", values, with_position=True)
    assert list(search(path, "red")) == list(search(path, PhraseQuery("fox red", "text"))) == [0]
    assert_same(path, stocks_copy(path, with_position=True), [match("hen")])
    verify(buildindex, stocks_copy(path, base_tokenizer="raw"))


def test_nested_fields(buildindex, tmp_path):
    path = tmp_path / "t"
    data = pa.table({"id": [0, 1], "s": [None, {"text": "red fox"}], "deep": [[["a fox"], None], [["hen"]]]})
    lance.write_dataset(data, path)
    for column, found in [("s.text", [1]), ("deep", [0])]:
        buildindex(dataset=path, column=column, type="inverted")
        assert list(search(path, MatchQuery("fox", column))) == found


def test_stop_words_leave_gaps(buildindex, tmp_path):
    path = indexed(buildindex, tmp_path / "t", ["feed the cat", "feed cat", "feed a cat"], with_position=True)
    assert sorted(search(path, PhraseQuery("feed the cat", "text"))) == [0, 2]
    assert search(path, "the") == {}


def test_stems_accents_and_long_words(buildindex, tmp_path):
    path = indexed(buildindex, tmp_path / "t", ["Running Cafés", "x" * 50])
    assert [list(search(path, word)) for word in ["run", "cafe", "x" * 50]] == [[0], [0], []]


@pytest.mark.parametrize("values", [[], ["", ""]])
def test_no_documents(buildindex, tmp_path, values):
    path = indexed(buildindex, tmp_path / "t", pa.array(values, pa.string()), with_position=True)
    assert lance.dataset(path).to_table(full_text_query="fox").num_rows == 0
    lance.write_dataset(pa.table({"id": [7], "text": ["red fox"]}), path, mode="append")
    buildindex(dataset=path, name="text_idx", incremental=True)
    assert list(search(path, PhraseQuery("red fox", "text"))) == [7]


def test_a_refresh_keeps_the_settings(buildindex, tmp_path):
    path = indexed(buildindex, tmp_path / "t", ["running fox"], with_position=True, stem=False)
    lance.write_dataset(pa.table({"id": [1], "text": ["running fox"]}), path, mode="append")
    before = files_of(path)
    refused = buildindex.fails(dataset=path, name="text_idx", incremental=True, stem=True)
    assert "it has stem=false, not true" in refused and files_of(path) == before

    other = buildindex(
        dataset=path, column="text", type="inverted", name="other", fragments=1, uncommitted=True
    )
    assert "one index cannot mix them" in buildindex.fails(
        "commit", "-", stdin=other, dataset=path, name="text_idx"
    )

    buildindex(dataset=path, name="text_idx", incremental=True)
    assert sorted(search(path, PhraseQuery("running fox", "text"))) == [0, 1]
    assert search(path, "run") == {}


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("in_place", [False, True])
def test_an_updated_row_loses_its_old_words(buildindex, mergecolumns, tmp_path, stable, in_place):
    path, source = tmp_path / "t", tmp_path / "in.csv"
    data = pa.table({"id": range(4), "text": ["fox", "owl", "elk", "elk"]})
    lance.write_dataset(data, path, max_rows_per_file=2, enable_stable_row_ids=stable)
    buildindex(dataset=path, column="text", type="inverted")
    if in_place:
        source.write_text("id,text\n0,hen\n")
        mergecolumns(dataset=path, input=source, on="id", update=True)
    else:
        lance.dataset(path).update({"text": "'hen'"}, where="id = 0")
    buildindex(dataset=path, name="text_idx", incremental=True)
    assert [list(search(path, word)) for word in ["fox", "hen", "owl"]] == [[], [0], [1]]
    verify(buildindex, path)


def test_a_large_vocabulary_in_little_memory(buildindex, tmp_path):
    """Builds and imports spill, and one partition cannot take all tokens."""
    numbers = np.random.default_rng(0).integers(1 << 62, size=(20_000, 32))
    texts = [" ".join(map(hex, row)) + " fox" * (1 + row[0] % 3) for row in numbers.tolist()]
    path = tmp_path / "t"
    lance.write_dataset(pa.table({"id": range(len(texts)), "text": texts}), path).delete("id = 3")
    buildindex(dataset=path, column="text", type="inverted", memory="128MiB")
    assert len(json.loads(metadata_of(path)[b"partitions"])) > 1
    queries = [match("fox"), match(" ".join(map(hex, numbers[::999, 7])))]
    theirs = stocks_copy(path)
    assert_same(path, theirs, queries)
    merge(buildindex, path, memory="128MiB")
    assert_same(path, theirs, queries)
    verify(buildindex, path)


def test_hybrid_search_in_lancedb(buildindex, tmp_path):
    def hybrid(name):
        query = lancedb.connect(tmp_path).open_table(name).search(query_type="hybrid")
        return (
            query.vector([0.5] * 4)
            .text("internal w5x w90x")
            .limit(8)
            .to_arrow()
            .select(["id", "_relevance_score"])
        )

    points = np.random.default_rng(0).random(4 * 3000, "f4")
    data = rows(0, 3000).append_column("vector", pa.FixedSizeListArray.from_arrays(points, 4))
    lance.write_dataset(data, tmp_path / "ours.lance", max_rows_per_file=1000)
    buildindex(dataset=tmp_path / "ours.lance", column="text", type="fts", num_segments=2)
    stocks_copy(tmp_path / "ours.lance").rename(tmp_path / "stock.lance")
    assert hybrid("ours").num_rows == 8 and hybrid("ours") == hybrid("stock")


def test_stocks_index_with_another_tokenizer_is_merged_but_not_refreshed(buildindex, compact, tmp_path):
    path = tmp_path / "t"
    dataset = lance.write_dataset(rows(0, 1000), path, max_rows_per_file=300)
    dataset.create_scalar_index("text", "INVERTED", base_tokenizer="icu")
    dataset.delete("id % 3 = 0")
    assert compact.json(dataset=path)["fragments_removed"] == 4
    assert_same(path, stocks_copy(path, base_tokenizer="icu"), QUERIES)

    lance.write_dataset(rows(5000, 10), path, mode="append")
    assert "optimize_indices" in buildindex.fails(dataset=path, name="text_idx", incremental=True)
    assert 'cannot be verified: the tokenizer "icu"' in buildindex.fails(
        "verify", dataset=path, name="text_idx"
    )


@pytest.mark.parametrize(
    ("options", "advice"),
    [({"base_tokenizer": "code"}, "optimize_indices"), ({"format_version": 1}, "build the index again")],
)
def test_other_versions_get_advice(buildindex, tmp_path, options, advice):
    lance.write_dataset(rows(0, 10), tmp_path).create_scalar_index("text", "INVERTED", **options)
    refused = buildindex.fails(dataset=tmp_path, name="text_idx", incremental=True)
    assert advice in refused and "Upgrade" not in refused


def test_text_inside_a_list_of_structs_keeps_its_index_through_compaction(compact, tmp_path):
    path, query = tmp_path / "t", MatchQuery("fox", "docs.text")
    data = pa.table(
        {"id": range(4), "docs": [[{"text": "hen"}, {"text": word}] for word in ["owl", "fox"] * 2]}
    )
    lance.write_dataset(data, path, max_rows_per_file=2).create_scalar_index("docs.text", "INVERTED")
    assert compact.json(dataset=path)["fragments_removed"] == 2
    assert sorted(search(path, query)) == [1, 3]


def test_verify_names_a_row_whose_words_changed_places(buildindex, tmp_path):
    path = indexed(buildindex, tmp_path / "t", ["owl", "red fox"], with_position=True)
    other = indexed(buildindex, tmp_path / "other", ["owl", "fox red"], with_position=True)
    (source,), (target,) = (list(table.glob("_indices/*")) for table in (other, path))
    shutil.copytree(source, target, dirs_exist_ok=True)
    done = buildindex.run("verify", dataset=path, name="text_idx", json=True)
    assert done.returncode == 1 and json.loads(done.stdout)["fault"]["address"] == 1


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ({"base_tokenizer": "icu"}, 2, 'create_scalar_index(column, "INVERTED", base_tokenizer="icu")'),
        ({"base_tokenizer": "jieba/default"}, 2, '"jieba/default" is not supported'),
        ({"base_tokenizer": "lindera/ipadic"}, 2, '"lindera/ipadic" is not supported'),
        ({"base_tokenizer": "ngram", "with_position": True}, 2, "n-grams have no positions"),
        ({"base_tokenizer": "ngram", "min_ngram_length": 5}, 2, "from 5 to 3 characters"),
        ({"language": "Klingon"}, 2, 'the language "Klingon" is not supported'),
        ({"max_token_length": "-1"}, 2, "max_token_length"),
        ({"type": "bloomfilter", "probability": "NaN"}, 2, "not a number above zero"),
        ({"column": "id"}, 1, "strings and lists of strings"),
        ({"column": "doc"}, 1, "only stock Lance searches the text of JSON"),
    ],
)
def test_refusals(buildindex, tmp_path, flags, code, cause):
    lance.write_dataset(pa.table({"id": [0], "text": ["fox"], "doc": pa.array(["{}"], pa.json_())}), tmp_path)
    before = files_of(tmp_path)
    assert cause in buildindex.fails(
        code=code, **{"dataset": tmp_path, "column": "text", "type": "fts"} | flags
    )
    assert files_of(tmp_path) == before


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_the_token_dictionary_is_a_constant_page_from_2_2_on(buildindex, tmp_path, version):
    words = [f"w{i * 7919}x" for i in range(5000)]
    lance.write_dataset(pa.table({"text": words}), tmp_path, data_storage_version=version)
    buildindex.json(dataset=tmp_path, column="text", type="inverted")
    (tokens,) = tmp_path.glob("_indices/*/*tokens.lance")
    (page,) = LanceFileReader(str(tokens)).metadata().columns[0].pages
    assert ("ConstantLayout" in page.encoding) == (version == "2.2"), page.encoding
    assert lance.dataset(tmp_path).to_table(full_text_query=words[-1]).num_rows == 1
    search = f"assert lance.dataset(path).to_table(full_text_query='{words[-1]}').num_rows == 1"
    for release in ["14", "8"] if version == "2.2" else []:
        stock(release, tmp_path, search)


@pytest.mark.parametrize("release", ["14", "8"])
def test_older_releases(buildindex, tmp_path, release):
    path = tmp_path / "t"
    stock(release, path, "lance.write_dataset(pa.table({'text': ['internal fox', 'he added']}), path)")
    summary = buildindex.json(dataset=path, column="text", type="inverted")
    assert ("upgrade to Lance 14" in str(summary.get("warnings"))) == (release == "8")
    words = ["fox"] if release == "8" else ["internal", "added"]
    stock(
        release,
        path,
        f"assert all(lance.dataset(path).to_table(full_text_query=w).num_rows == 1 for w in {words})",
    )
