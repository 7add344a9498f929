"""Asks stock Lance whether an index is right."""

import datetime
import decimal
import json

import lance
import pyarrow.compute as pc

KINDS = ["btree", "zonemap", "bitmap"]


def literal(value):
    match value:
        case bool():
            return str(value).lower()
        case str():
            return "'" + value.replace("'", "''") + "'"
        case bytes():
            return f"X'{value.hex()}'"
        case datetime.datetime():
            return f"timestamp '{value.replace(tzinfo=None)}'"
        case datetime.date():
            return f"date '{value}'"
        case decimal.Decimal():
            return f"decimal(38, {-value.as_tuple().exponent}) '{value}'"
    return repr(value)


def filters_on(column, low, middle, high):
    low, middle, high = literal(low), literal(middle), literal(high)
    return [
        f"{column} = {middle}",
        f"{column} = {low}",
        f"{column} < {middle}",
        f"{column} >= {high}",
        f"{column} > {low} AND {column} <= {middle}",
        f"{column} IN ({low}, {middle}, {high})",
        f"{column} IS NULL",
    ]


def filters_for(dataset, column):
    """Equality, range, IN and null filters on values that the column holds."""
    values = pc.drop_null(dataset.to_table(columns={"value": column})["value"]).sort()
    return filters_on(column, *(values[i].as_py() for i in (0, len(values) // 2, len(values) - 1)))


def row_ids(dataset, condition, use_index):
    table = dataset.to_table(columns=[], filter=condition, with_row_id=True, use_scalar_index=use_index)
    return table["_rowid"].sort()


def uses_index(dataset, condition, name):
    return f"@{name}(" in dataset.scanner(columns=[], with_row_id=True, filter=condition).explain_plan()


def assert_agrees(table, column, filters=None, name=None, must_use=True):
    """The plan of each filter uses the index, and gives the rows that a scan gives."""
    dataset = table if isinstance(table, lance.LanceDataset) else lance.dataset(table)
    for condition in filters or filters_for(dataset, column):
        assert uses_index(dataset, condition, name or f"{column}_idx") or not must_use, condition
        assert row_ids(dataset, condition, True).equals(row_ids(dataset, condition, False)), condition


def segments_of(table, name):
    (index,) = [index for index in lance.dataset(table).describe_indices() if index.name == name]
    return index.segments


def coverage_of(table, name):
    return sorted(sorted(segment.fragment_ids) for segment in segments_of(table, name))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
