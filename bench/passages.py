"""Tables of text, in one column named `text`."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

from bench.harness import Bench

GCIDE = Path("/usr/share/dictd/gcide.dict.dz")
PASSAGES = 500_000
FRAGMENT_ROWS = 50_000
SCHEMA = pa.schema({"text": pa.string()})


def gcide(bench: Bench, times: int = 1) -> Path:
    """500,000 passages of 20 to 140 words (260 MB) from random places in a dictionary, `times` over."""

    def batches() -> Iterator[pa.RecordBatch]:
        if not GCIDE.exists():
            raise RuntimeError(f"there is no {GCIDE}: install Debian's dict-gcide")
        words = gzip.decompress(GCIDE.read_bytes()).decode("latin-1").split()
        rng, rows = np.random.default_rng(0), bench.rows(PASSAGES * times)
        for first in range(0, rows, FRAGMENT_ROWS):
            count = min(FRAGMENT_ROWS, rows - first)
            starts, lengths = rng.integers(0, len(words) - 140, count), rng.integers(20, 141, count)
            texts = [" ".join(words[start : start + n]) for start, n in zip(starts, lengths, strict=True)]
            yield pa.record_batch([texts], SCHEMA)

    return bench.cached(f"gcide-{times}.lance", lambda path: write(path, batches()))


def unique_words(bench: Bench) -> Path:
    """1 GB: a million rows of 100 words, each of nine random letters."""

    def batches() -> Iterator[pa.RecordBatch]:
        rng = np.random.default_rng(0)
        offsets = pa.py_buffer(np.arange(FRAGMENT_ROWS + 1, dtype=np.int32) * 1000)
        for _ in range(bench.rows(1_000_000) // FRAGMENT_ROWS):
            words = rng.integers(ord("a"), ord("z") + 1, (FRAGMENT_ROWS * 100, 10), np.uint8)
            words[:, -1] = ord(" ")
            texts = pa.StringArray.from_buffers(FRAGMENT_ROWS, offsets, pa.py_buffer(words))
            yield pa.record_batch([texts], SCHEMA)

    return bench.cached("unique-words.lance", lambda path: write(path, batches()))


def write(path: Path, batches: Iterator[pa.RecordBatch]) -> None:
    lance.write_dataset(batches, path, schema=SCHEMA, max_rows_per_file=FRAGMENT_ROWS)
