"""Usage: orders.py TABLE... Judges the tables of TestWritingStructsAndBatches."""

import datetime
import sys
from decimal import Decimal

import lance
import pyarrow as pa

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "Note": pa.string(),
        "At": pa.timestamp("us", "UTC"),
        "Price": pa.decimal128(5, 2),
        "Tags": pa.list_(pa.string()),
        "Vector": pa.list_(pa.float32(), 2),
        "Details": pa.json_(),
        "Place": pa.struct({"Floor": pa.uint8()}),
    }
)


def order(i):
    at = datetime.datetime.fromtimestamp(i, datetime.UTC).replace(microsecond=1)
    more = {"Note": "é", "Tags": ["a", ""], "Details": '{"n":1}', "Place": {"Floor": 3}} if i % 2 else {}
    return {"id": i, "At": at, "Price": Decimal("1.50"), "Vector": [1, i]} | more


for uri in sys.argv[1:]:
    dataset = lance.dataset(uri)
    dataset.validate()
    rows = dataset.to_table()
    assert rows.schema == SCHEMA, rows.schema
    expected = [{"id": -1, "Price": Decimal("-999.99")}, *map(order, range(30_000))]
    assert sorted(rows.to_pylist(), key=lambda r: r["id"]) == [
        dict.fromkeys(SCHEMA.names) | r for r in expected
    ]
