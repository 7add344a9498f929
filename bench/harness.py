"""Measures whole processes side by side, each on a fresh copy of the same table."""

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUDGET = "1GiB"
MIB = 1 << 20
# A contender that takes longer runs only once, unless --runs is given.
SLOW_SECONDS = 55
# OpenBLAS must pick its own kernels, or the peers would run below their best.
PLAIN_BLAS = ["env", "-u", "OPENBLAS_CORETYPE", "-u", "OPENBLAS_L2_SIZE"]

# A contender returns the command that works on the given table.
Contender = Callable[[Path], Sequence[str | Path]]


@dataclass
class Result:
    """One run, or the medians of several."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    # The last line of output, if it is a JSON object. "call_seconds" is shown if it is there.
    report: dict[str, Any] = field(default_factory=dict)
    # What the run added to the table, and the table as the last run left it.
    added_bytes: int = 0
    table: Path = Path()


def ours(command: str, *args: object) -> Contender:
    """One of our commands, with the table as --dataset, the usual budget unless given, and --json."""
    words = [str(arg) for arg in args]
    budget = [] if "--memory" in words else ["--memory", BUDGET]
    return lambda table: [ROOT / "bin" / command, *words, "--dataset", table, *budget, "--json"]


def on_one_core(contender: Contender) -> Contender:
    return lambda table: ["taskset", "--cpu-list", "0", *contender(table)]


def pylance(call: str, setup: str = "", env: Mapping[str, str] | None = None) -> Contender:
    """A Python process that opens the table as `ds`, runs `setup`, and times `call`."""
    code = "\n".join(
        [
            "import json, sys, time, lance",
            "ds = lance.dataset(sys.argv[1])",
            setup,
            "start = time.perf_counter()",
            call,
            "print(json.dumps({'call_seconds': time.perf_counter() - start}))",
        ]
    )
    settings = [f"{name}={value}" for name, value in (env or {}).items()]
    return lambda table: ["env", *settings, sys.executable, "-W", "ignore", "-c", code, table]


def measure(command: Sequence[str | Path]) -> Result:
    argv = [sys.executable, "-S", str(ROOT / "bench" / "measure.py"), *map(str, command)]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    *output, figures = [line for line in done.stdout.splitlines() if line]
    seconds, cpu_seconds, peak = figures.split()
    report = json.loads(output[-1]) if output and output[-1].startswith("{") else {}
    return Result(float(seconds), float(cpu_seconds), int(peak), report)


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def median_of(runs: Sequence[Result]) -> Result:
    report = dict(runs[-1].report)
    if "call_seconds" in report:
        report["call_seconds"] = statistics.median(run.report["call_seconds"] for run in runs)
    return Result(
        statistics.median(run.seconds for run in runs),
        statistics.median(run.cpu_seconds for run in runs),
        max(run.peak_bytes for run in runs),
        report,
        runs[-1].added_bytes,
        runs[-1].table,
    )


@dataclass
class Bench:
    data: Path
    quick: bool
    runs: int
    only: str = ""
    title: str = ""
    slow_seconds: float = SLOW_SECONDS

    def describe_machine(self) -> None:
        peers = ", ".join(f"{name} {version(name)}" for name in ["pylance", "pyarrow"])
        print(f"{os.cpu_count()} cores, {platform.machine()}; {peers}; median of {self.runs}")

    def rows(self, full: int) -> int:
        return full // 20 if self.quick else full

    def case(self, title: str) -> bool:
        """Starts a case, unless it was not asked for."""
        wanted = self.only.lower() in title.lower()
        if wanted:
            self.title = title
            print(f"\n{title}", flush=True)
        return wanted

    @property
    def folder(self) -> Path:
        return self.data / ("quick" if self.quick else "full")

    def recorded(self) -> dict[str, dict[str, float]]:
        """The latest seconds of each contender, by case."""
        path = self.folder / "seconds.json"
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def record(self, results: Mapping[str, Result]) -> None:
        seconds = self.recorded() | {self.title: {name: r.seconds for name, r in results.items()}}
        (self.folder / "seconds.json").write_text(json.dumps(seconds, indent=1))

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """Returns a table or file that `make` writes once, and that nobody may change."""
        path = self.folder / name
        if not path.exists():
            partial = path.with_name(f"partial-{os.getpid()}-{name}")
            path.parent.mkdir(parents=True, exist_ok=True)
            make(partial)
            partial.rename(path)
        return path

    def copy(self, table: Path, name: str) -> Path:
        """Returns a copy that may be changed. Lance never rewrites a file, so links will do."""
        path = self.data / "work" / f"{table.stem}-{''.join(filter(str.isalnum, name))}.lance"
        shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(table, path, copy_function=os.link, ignore=shutil.ignore_patterns("*_hint.json"))
        return path

    def compare(self, table: Path, contenders: Mapping[str, Contender]) -> dict[str, Result]:
        """Runs the contenders in turn, and prints each one's time relative to the first."""
        runs: dict[str, list[Result]] = {name: [] for name in contenders}
        warm(table)
        for _ in range(self.runs):
            for name, contender in contenders.items():
                if runs[name] and runs[name][0].seconds > self.slow_seconds:
                    continue
                copy = self.copy(table, name)
                os.sync()  # so that nobody pays for another's writes
                result = measure(contender(copy))
                result.added_bytes, result.table = size_of(copy) - size_of(table), copy
                runs[name].append(result)
        results = {name: median_of(each) for name, each in runs.items()}
        first = next(iter(results.values()))
        for name, r in results.items():
            call = f"  call alone {r.report['call_seconds']:.2f} s" if "call_seconds" in r.report else ""
            once = "  (one run)" if len(runs[name]) < self.runs else ""
            print(
                f"  {name:<24}{r.seconds:7.2f} s {r.seconds / first.seconds:6.2f}x"
                f"  cpu {r.cpu_seconds:6.2f} s  peak {r.peak_bytes / MIB:5.0f} MiB"
                f"  wrote {r.added_bytes / MIB:7.2f} MiB{call}{once}",
                flush=True,
            )
        self.record(results)
        return results

    def note(self, text: str) -> None:
        print(f"  {text}", flush=True)


def warm(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                while file.read(8 * MIB):
                    pass
