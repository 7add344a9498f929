"""Reads splits with pylance alone, by the format that docs/splits.md gives."""

import base64
import json
import zlib
from collections.abc import Iterator
from typing import Any

import lance
import numpy as np
import pyarrow as pa

BATCH_ROWS = 65_536


def ranges_of(fragment: dict[str, Any]) -> list[list[int]]:
    """Returns pairs of physical offsets: the first row, and the one after the last."""
    if "ranges" in fragment:
        return list(fragment["ranges"])
    numbers, number, shift = [], 0, 0
    for byte in zlib.decompress(base64.b64decode(fragment["packed"])):
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers.append(number)
            number = shift = 0
    gaps, lengths = np.array(numbers).reshape(2, -1)
    ends = np.cumsum(gaps + lengths)
    return list(np.column_stack([ends - lengths, ends]).tolist())


def address_batches(fragment: dict[str, Any]) -> Iterator[list[int]]:
    batch: list[int] = []
    base = fragment["id"] << 32
    for start, end in ranges_of(fragment):
        while start < end:
            count = min(end - start, BATCH_ROWS - len(batch))
            batch.extend(range(base + start, base + start + count))
            start += count
            if len(batch) == BATCH_ROWS:
                yield batch
                batch = []
    if batch:
        yield batch


def address_filter(addresses: list[int]) -> str:
    if addresses[-1] - addresses[0] == len(addresses) - 1:
        return f"_rowaddr BETWEEN {addresses[0]} AND {addresses[-1]}"
    return f"_rowaddr IN ({', '.join(map(str, addresses))})"


def read_split(line: str, storage_options: dict[str, str] | None = None) -> Iterator[pa.Table]:
    """Yields the split's rows in batches. Credentials are not in a split, so pass any here."""
    split = json.loads(line)
    if split["format"] not in (1, 2):
        raise ValueError(f"this reads splits of format 1 or 2, not {split['format']}")
    options = split.get("storage_options", {}) | (storage_options or {})
    dataset = lance.dataset(split["table"], version=split["version"], storage_options=options)
    for scan in split["scans"]:
        refine = f" AND ({scan['filter']})" if "filter" in scan else ""
        for fragment in scan["fragments"]:
            for addresses in address_batches(fragment):
                yield dataset.scanner(
                    fragments=[dataset.get_fragment(fragment["id"])],
                    columns=split["columns"],
                    filter=address_filter(addresses) + refine,
                    use_scalar_index=False,
                ).to_table()


def rows_of(line: str) -> list[dict[str, Any]]:
    return [row for batch in read_split(line) for row in batch.to_pylist()]
