"""Draws the latest times beside pylance's."""

import matplotlib
from matplotlib.figure import Figure

from bench.harness import Bench

COLOURS = {"lancebeam": "#1f6fb2", "pylance": "#b4b4b4"}


def run(bench: Bench) -> None:
    cases = {title: each for title, each in bench.recorded().items() if COLOURS.keys() <= each.keys()}
    if not cases or not bench.case("Chart"):
        return
    figure = Figure(figsize=(9, 0.8 + 0.42 * len(cases)), layout="constrained")
    axes = figure.subplots()
    for side, (name, colour) in enumerate(COLOURS.items()):
        shares = [each[name] / each["pylance"] for each in cases.values()]
        rows = [row + 0.4 * side - 0.2 for row in range(len(cases))]
        bars = axes.barh(rows, shares, height=0.4, color=colour, label=name)
        axes.bar_label(bars, [f"{each[name]:.2f} s" for each in cases.values()], padding=3, fontsize=8)
    axes.set_yticks(range(len(cases)), list(cases), fontsize=9)
    axes.set(xlabel="Time, as a share of pylance's (shorter is better)", ylim=(len(cases) - 0.4, -0.6))
    axes.margins(x=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)

    path = bench.folder / "benchmarks.svg"
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lancebeam"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    bench.note(str(path))
