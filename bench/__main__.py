"""Runs benchmark suites. A suite is a module of this package with a function `run(bench)`."""

import argparse
import importlib
import os
from pathlib import Path

from bench.harness import ROOT, Bench

SUITES = (
    "scalar text tpch scan splits vector recall columns load compact shapes nightly "
    "stores runners cluster_peer scale serial chart"
).split()


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"default: {' '.join(SUITES)}")
    parser.add_argument("--quick", action="store_true", help="a twentieth of the rows, and one run")
    parser.add_argument("--runs", type=int, help="runs of each contender (default 3)")
    parser.add_argument("--only", default="", help="only the cases whose title has this text")
    data = os.environ.get("LANCEBEAM_BENCH_DATA", ROOT / ".data" / "bench")
    parser.add_argument("--data", type=Path, default=data, help="where tables are made and kept")
    args = parser.parse_args()

    bench = Bench(args.data.resolve(), args.quick, args.runs or (1 if args.quick else 3), args.only)
    bench.describe_machine()
    for suite in args.suites:
        importlib.import_module(f"bench.{suite}").run(bench)


if __name__ == "__main__":
    main()
