"""Runs benchmark suites. A suite is a module of this package with a function `run(bench)`."""

import argparse
import importlib
import math
import os
import shutil
import sys
import time
import traceback
from pathlib import Path

from bench.harness import ROOT, Bench

SUITES = (
    "scalar tpch load columns vector scale serial text compact shapes scan splits nightly "
    "stores runners cluster_peer recall chart"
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
    if args.runs:
        bench.slow_seconds = math.inf
    bench.describe_machine()
    failed = []
    for suite in args.suites:
        start = time.perf_counter()
        try:
            importlib.import_module(f"bench.{suite}").run(bench)
        except Exception:  # the hour that the other suites take should not be lost
            traceback.print_exc()
            failed.append(suite)
        shutil.rmtree(bench.data / "work", ignore_errors=True)
        print(f"\n{suite} took {time.perf_counter() - start:.0f} s", flush=True)
    if failed:
        sys.exit(f"failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
