"""Sixty nights of `maintain`, beside a twin of the table that LanceDB's optimize() keeps."""

import datetime
import json
import os
import shutil
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from bench import items
from bench.harness import MIB, Bench, measure, ours, size_of

ROWS = 2_000_000
NIGHTS = 60
# Queries are timed after every so many nights. It is prime, so as not to fall in step with the merges.
QUERY_NIGHTS = 7
QUERIES = 20
COLOURS = {"lancebeam": "#1f6fb2", "optimize()": "#8c8c8c"}


@dataclass
class Night:
    seconds: float
    cpu_seconds: float
    written: int
    size: int
    fragments: int


def folder_of(database: Path) -> Path:
    return database / f"{items.NAME}.lance"


def maintain(database: Path) -> float:
    return measure(ours("lancebeam", "maintain", "--older_than", "0s")(folder_of(database))).seconds


def optimize(database: Path) -> float:
    """The call alone, without starting Python."""
    table = items.open_table(database)
    start = time.perf_counter()
    table.optimize(cleanup_older_than=datetime.timedelta(0))
    return time.perf_counter() - start


def costs_so_far() -> tuple[float, int]:
    """The CPU seconds and bytes written, temporary files included, of this process and its children."""
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return sum(os.times()[:4]), int(counters["wchar"])


def night_of(keep: Callable[[Path], float], database: Path) -> Night:
    os.sync()  # so that nobody pays for another's writes
    cpu_before, written_before = costs_so_far()
    seconds = keep(database)
    cpu, written = costs_so_far()
    fragments = len(items.open_table(database).to_lance().get_fragments())
    return Night(seconds, cpu - cpu_before, written - written_before, size_of(database), fragments)


def queries_of(rows: int, night: int) -> dict[str, list[Callable[[Any], Any]]]:
    """Some queries for each index."""
    rng = np.random.default_rng(night)

    def where(condition: str) -> Callable[[Any], Any]:
        return lambda table: table.search().where(condition).select(["id"]).limit(None).to_arrow()

    def best(query: Any, score: str) -> Callable[[Any], Any]:
        return lambda table: table.search(query).select(["id", score]).limit(10).to_arrow()

    def some(limit: int) -> Any:
        return rng.integers(0, limit, QUERIES)

    return {
        "BTREE": [where(f"id = {i}") for i in some(rows)],
        "BITMAP": [where(f"kind = 'kind-{i}'") for i in some(len(items.KINDS))],
        "ZONEMAP": [where(f"changed BETWEEN {i} AND {i + 100}") for i in some(rows)],
        "LABEL_LIST": [where(f"array_has_all(labels, ['label-{i}', 'label-{i + 1}'])") for i in some(100)],
        "full text": [best(f"w{i}x w{10 * i}x", "_score") for i in some(1000)],
        "IVF_PQ": [best(items.CENTRES[i], "_distance") for i in some(len(items.CENTRES))],
    }


def time_queries(twins: dict[str, Path], rows: int, night: int) -> dict[str, dict[str, float]]:
    """The median seconds of each kind of query, once the caches are warm. The twins take turns."""
    tables = {name: items.open_table(database) for name, database in twins.items()}
    medians: dict[str, dict[str, float]] = {}
    for kind, queries in queries_of(rows, night).items():
        seconds: dict[str, list[float]] = {name: [] for name in twins}
        for query in queries:
            counts = {len(query(table)) for table in tables.values()}
            if len(counts) > 1:
                raise RuntimeError(f"after night {night}, the twins answer a {kind} query differently")
            for name, table in tables.items():
                start = time.perf_counter()
                query(table)
                seconds[name].append(time.perf_counter() - start)
        medians[kind] = {name: statistics.median(each) for name, each in seconds.items()}
    return medians


def simulate(bench: Bench, name: str, stable_row_ids: bool) -> None:
    rows = bench.rows(ROWS)
    original = bench.cached(name, partial(items.create, rows=rows, stable_row_ids=stable_row_ids))
    keepers = dict(zip(COLOURS, [maintain, optimize], strict=True))
    twins = {keeper: bench.copy(original, keeper) for keeper in keepers}
    nights: dict[str, list[Night]] = {keeper: [] for keeper in keepers}
    queries = []
    for night in range(1, NIGHTS + 1):
        for keeper, database in twins.items():
            items.change(database, rows, night)
            nights[keeper].append(night_of(keepers[keeper], database))
        if (NIGHTS - night) % QUERY_NIGHTS == 0:
            queries.append(time_queries(twins, rows, night))
    for database in twins.values():
        shutil.rmtree(database)
    report(bench, nights, queries)
    figures = {keeper: [asdict(night) for night in each] for keeper, each in nights.items()}
    (bench.folder / f"{name}.json").write_text(json.dumps({"nights": figures, "queries": queries}))
    draw(nights, bench.title, bench.folder / f"{name}.svg")
    bench.note(str(bench.folder / f"{name}.svg"))


def report(bench: Bench, nights: dict[str, list[Night]], queries: list[dict[str, dict[str, float]]]) -> None:
    def compare(label: str, pair: list[float], unit: str) -> None:
        figures = "".join(f"{figure:10.1f} {unit:<3}" for figure in pair)
        bench.note(f"{label:<24}{figures}{pair[0] / pair[1]:7.2f}x")

    both = nights.values()
    bench.note(" " * 24 + "".join(f"{keeper:>14}" for keeper in nights))
    compare("all nights", [sum(n.seconds for n in each) for each in both], "s")
    compare("the longest night", [max(n.seconds for n in each) for each in both], "s")
    compare("cpu", [sum(n.cpu_seconds for n in each) for each in both], "s")
    compare("written", [sum(n.written for n in each) / MIB for each in both], "MiB")
    compare("size, at the end", [each[-1].size / MIB for each in both], "MiB")
    worst = max(zip(*both, strict=True), key=lambda pair: pair[0].size / pair[1].size)
    compare("size, on our worst night", [n.size / MIB for n in worst], "MiB")
    means = {
        kind: [1000 * statistics.mean(night[kind][keeper] for night in queries) for keeper in nights]
        for kind in queries[0]
    }
    for kind, pair in means.items():
        compare(f"a {kind} query", pair, "ms")
    compare("one query of each", [sum(each) for each in zip(*means.values(), strict=True)], "ms")


def draw(nights: dict[str, list[Night]], title: str, path: Path) -> None:
    panels: dict[str, Callable[[Night], float]] = {
        "Seconds": lambda night: night.seconds,
        "Size (MiB)": lambda night: night.size / MIB,
        "Fragments": lambda night: night.fragments,
    }
    figure = Figure(figsize=(9, 6), layout="constrained")
    for axes, (label, value) in zip(figure.subplots(len(panels), sharex=True), panels.items(), strict=True):
        for keeper, each in nights.items():
            axes.plot(range(1, len(each) + 1), list(map(value, each)), color=COLOURS[keeper], label=keeper)
        axes.set(ylabel=label, ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_title(title, loc="left", fontsize=10)
    figure.axes[-1].set_xlabel("Night")
    figure.legend(handles=figure.axes[0].lines, loc="outside upper right", ncols=2, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lancebeam"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def run(bench: Bench) -> None:
    warnings.filterwarnings("ignore", "optimize.cleanup_older_than")
    if bench.case("Sixty nights on 2M rows, without stable row ids"):
        simulate(bench, "nightly", stable_row_ids=False)
    if bench.case("Sixty nights on 2M rows, with stable row ids"):
        simulate(bench, "nightly-stable", stable_row_ids=True)
