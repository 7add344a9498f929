"""INVERTED, NGRAM and LABEL_LIST builds beside pylance's, and full text beside tantivy's."""

import re
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
from lance.query import FullTextQuery, MatchQuery, PhraseQuery

from bench import passages, tables
from bench.harness import Bench, Contender, Result, ours, pylance

QUERIES = 20
# A query takes milliseconds, so one round's median is off by up to a fifth.
QUERY_ROUNDS = 3
LISTS = 10_000_000
LABELS = 1000

# Returns a count of rows, or the best rows' scores by row id.
Query = Callable[[lance.LanceDataset], Mapping[int, float] | int]

TANTIVY = """
schema = tantivy.SchemaBuilder()
schema.add_text_field("text", tokenizer_name="en_stem", index_option={postings!r})
schema.add_unsigned_field("row", fast=True)
folder = pathlib.Path(sys.argv[1], "tantivy")
folder.mkdir()
writer = tantivy.Index(schema.build(), str(folder)).writer(heap_size=1 << 30, num_threads=2)
texts = (text for batch in ds.to_batches() for text in batch["text"].to_pylist())
for row, text in enumerate(texts):
    document = tantivy.Document()
    document.add_text("text", text)
    document.add_unsigned("row", row)
    writer.add_document(document)
writer.commit()
writer.wait_merging_threads()
"""


def build(kind: str, *flags: object, column: str = "text") -> Contender:
    return ours("buildindex", "--column", column, "--type", kind, *flags)


def three_labels(rng: np.random.Generator, rows: int) -> pa.Array:
    labels = pa.array([f"label-{i:03}" for i in range(LABELS)]).take(rng.integers(0, LABELS, 3 * rows))
    return pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * 3, labels)


def word_pairs(table: Path) -> list[tuple[str, str]]:
    """Neighbouring words from random passages, long enough to be no stop words."""
    dataset = lance.dataset(table)
    texts = dataset.take(np.random.default_rng(0).integers(0, dataset.count_rows(), 10 * QUERIES))["text"]
    found = (re.search(r"\b([a-z]{5,}) ([a-z]{5,})\b", text) for text in texts.to_pylist())
    return [(match[1], match[2]) for match in found if match][:QUERIES]


def count(condition: str, dataset: lance.LanceDataset) -> int:
    return int(dataset.count_rows(condition))


def search(query: FullTextQuery, dataset: lance.LanceDataset) -> dict[int, float]:
    best = dataset.to_table(columns=["_score"], full_text_query=query, limit=10, with_row_id=True)
    return dict(zip(best["_rowid"].to_pylist(), best["_score"].to_pylist(), strict=True))


def agree(a: Mapping[int, float] | int, b: Mapping[int, float] | int) -> bool:
    if isinstance(a, int) or isinstance(b, int):
        return a == b
    if len(a) != len(b) or not np.allclose(sorted(a.values()), sorted(b.values()), rtol=1e-5):
        return False
    # Rows that tie for the last place may differ.
    last = min(a.values(), default=0)
    return all(np.isclose(score, b.get(row, last), rtol=1e-5) for row, score in a.items())


def compare_queries(
    bench: Bench, results: Mapping[str, Result], kinds: Mapping[str, Sequence[Query]]
) -> None:
    """Times pylance's queries on both indexes, with its cache off and on, and checks that they agree."""
    built = [results[name] for name in ("lancebeam", "pylance")]
    bench.note(f"our files are {built[0].added_bytes / built[1].added_bytes:.2f}x the size of pylance's")
    for cache, cache_bytes in [("off", 0), ("on", None)]:
        datasets = [lance.dataset(result.table, index_cache_size_bytes=cache_bytes) for result in built]
        ratios = []
        for name, queries in kinds.items():
            seconds: list[list[float]] = [[], []]
            for turn, query in enumerate(list(queries) * QUERY_ROUNDS):
                answers = []
                for side in (turn % 2, 1 - turn % 2):
                    start = time.perf_counter()
                    answers.append(query(datasets[side]))
                    seconds[side].append(time.perf_counter() - start)
                if not agree(*answers):
                    raise RuntimeError(f"the two indexes disagree on {query}: {answers}")
            ours_ms, stock_ms = (1000 * statistics.median(side) for side in seconds)
            ratios.append(f"{name} {ours_ms:.1f} ms against {stock_ms:.1f} ms ({ours_ms / stock_ms:.2f}x)")
        bench.note(f"pylance's queries on our index and on its own, cache {cache}: " + ", ".join(ratios))


def inverted(bench: Bench, positions: bool) -> None:
    table = passages.gcide(bench)
    call = f"ds.create_scalar_index('text', 'INVERTED', with_position={positions})"
    contenders = {
        "lancebeam": build("inverted", *["--with_position"] * positions),
        "pylance": pylance(call),
        "pylance, two shards": pylance(call, env={"LANCE_FTS_NUM_SHARDS": "2"}),
        "tantivy": pylance(
            TANTIVY.format(postings="position" if positions else "freq"), setup="import pathlib, tantivy"
        ),
    }
    pairs = word_pairs(table)
    kinds = {
        "match": [partial(search, MatchQuery(f"{a} {b}", "text")) for a, b in pairs],
        "fuzzy": [partial(search, MatchQuery(a, "text", fuzziness=1)) for a, _ in pairs],
    }
    if positions:
        kinds["phrase"] = [partial(search, PhraseQuery(f"{a} {b}", "text")) for a, b in pairs]
    compare_queries(bench, bench.compare(table, contenders), kinds)


def ngram(bench: Bench) -> None:
    table = passages.gcide(bench)
    contenders = {"lancebeam": build("ngram"), "pylance": pylance("ds.create_scalar_index('text', 'NGRAM')")}
    queries = [partial(count, f"contains(text, '{a} {b}')") for a, b in word_pairs(table)]
    compare_queries(bench, bench.compare(table, contenders), {"contains": queries})


def label_list(bench: Bench) -> None:
    contenders = {
        "lancebeam": build("label_list", column="key"),
        "pylance": pylance("ds.create_scalar_index('key', 'LABEL_LIST')"),
    }
    pairs = np.random.default_rng(0).integers(0, LABELS, (QUERIES, 2))
    kinds = {
        name: [partial(count, f"array_has_{name}(key, ['label-{a:03}', 'label-{b:03}'])") for a, b in pairs]
        for name in ("any", "all")
    }
    compare_queries(bench, bench.compare(tables.keys(bench, three_labels, LISTS, 10), contenders), kinds)


def our_builds(*flags: object) -> dict[str, Contender]:
    return {
        "inverted": build("inverted", *flags),
        "inverted with positions": build("inverted", "--with_position", *flags),
        "ngram": build("ngram", *flags),
    }


def run(bench: Bench) -> None:
    if bench.case("INVERTED, 500,000 passages"):
        inverted(bench, positions=False)
    if bench.case("INVERTED with positions, 500,000 passages"):
        inverted(bench, positions=True)
    if bench.case("NGRAM, 500,000 passages"):
        ngram(bench)
    if bench.case("LABEL_LIST, 10M lists of three"):
        label_list(bench)
    if bench.case("Ten times the text: 5M passages"):
        bench.compare(passages.gcide(bench, times=10), our_builds())
    if bench.case("Ten times the lists: 100M of three"):
        table = tables.keys(bench, three_labels, 10 * LISTS, 100)
        bench.compare(table, {"label_list": build("label_list", column="key")})
    if bench.case("1 GB of mostly unique words in 256 MiB"):
        bench.compare(passages.unique_words(bench), our_builds("--memory", "256MiB"))
