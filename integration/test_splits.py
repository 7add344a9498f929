"""Plans and reads splits, and compares them with stock Lance's scans."""

import json
import random
import shutil
from datetime import timedelta
from decimal import Decimal

import lance
import numpy as np
import pyarrow as pa
import pytest
import stock_splits
import tables
from splitting import lines_of, plan, read


def addresses(split):
    fragments = [fragment for scan in split["scans"] for fragment in scan["fragments"]]
    return [a for fragment in fragments for batch in stock_splits.address_batches(fragment) for a in batch]


def people(*rows):
    return pa.table(dict(zip(["name", "age", "weight"], zip(*rows, strict=True), strict=True)))


@pytest.mark.parametrize("builder", ["ours", "stock"])
def test_five_people(tmp_path, plansplits, buildindex, builder):
    lance.write_dataset(people(("Alice", 20, 130.5), ("Bob", 30, 180.0), ("David", 42, 200.2)), tmp_path)
    dataset = tables.append(tmp_path, people(("Ricky", 22, 150.0), ("Carl", 29, 120.3)))
    if builder == "ours":
        buildindex(dataset=tmp_path, column="age", type="btree")
    else:
        dataset.create_scalar_index("age", "BTREE")
    tables.append(tmp_path, people(("Carla", 37, 150.0), ("Eve", 29, 120.3)))
    flags = {"filter": "age >= 30 AND weight <= 200.0", "columns": "weight,_rowid,name", "max_row_count": 2}

    splits = plan(plansplits, tmp_path, **flags)
    assert [addresses(split) for split in splits] == [[1, 2], [2 << 32, (2 << 32) + 1]]
    assert [split["scans"][0]["filter"] for split in splits] == ["weight <= 200.0", flags["filter"]]
    rows = read(plansplits, splits)
    assert rows.column_names == ["weight", "_rowid", "name"]
    assert [tuple(row.values()) for row in rows.to_pylist()] == [(180.0, 1, "Bob"), (150.0, 2 << 32, "Carla")]
    assert [row for split in splits for row in stock_splits.rows_of(json.dumps(split))] == rows.to_pylist()

    told = plansplits.json(dataset=tmp_path, explain=True, **flags)
    assert [index["name"] for index in told["indexes"]] == ["age_idx"]
    assert (told["rows"], told["rows_pruned"], told["fragments_pruned"]) == (4, 3, 1)
    assert sum(bar["splits"] for bar in told["histogram"]) == 2
    text = plansplits(dataset=tmp_path, explain=True, **flags)
    assert "age_idx (btree on age)" in text and "in 1 fragment: weight <= 200.0" in text and "#" in text


VALUES = {
    "n": (pa.int16(), [-32768, *range(-3, 40), 32767], str),
    "u": (pa.uint64(), [0, 1, 2**63, 2**64 - 1], str),
    "x": (
        pa.float32(),
        [-np.inf, -1.5, -0.0, 0.0, 0.1, 2.0, np.nan, -np.nan],
        lambda x: f"CAST('{x}' AS double)",
    ),
    "s": (pa.string(), ["", "a", "ab", "abc", "b", "é", "z" * 70], lambda s: f"'{s}'"),
    "o": (pa.bool_(), [True, False], str),
    "d": (pa.decimal128(9, 2), [Decimal(x) for x in ["-1.50", "0", "1.55"]], lambda d: f"decimal(9,2) '{d}'"),
    "t": (pa.timestamp("ms"), [0, 1000, 5000], lambda t: f"timestamp '1970-01-01 00:00:0{t // 1000}'"),
    "p.q": (pa.int64(), list(range(5)), str),
}


def random_rows(rng, count, first):
    columns = {"id": pa.array(range(first, first + count))}
    for name, (kind, values, _) in VALUES.items():
        picks = rng.choices(range(len(values) + 1), k=count)
        columns[name] = pa.array([*values, None], kind).take(sorted(picks) if rng.random() < 0.5 else picks)
    columns["p"] = pa.StructArray.from_arrays([columns.pop("p.q")], ["q"])
    return pa.table(columns)


def random_filter(rng, depth):
    if depth:
        a, b = random_filter(rng, depth - 1), random_filter(rng, rng.randrange(depth))
        return rng.choice([f"{a} AND {b}", f"({a} OR {b})", f"NOT ({a} OR {b})", f"({a}) IS NOT TRUE"])
    name = rng.choice(list(VALUES))
    a, b = (VALUES[name][2](rng.choice(VALUES[name][1])) for _ in range(2))
    negated = rng.choice(["", "NOT "])
    forms = [f"{name} {operator} {a}" for operator in ["=", "!=", "<", "<=", ">", ">="]]
    forms += [f"{name} {negated}IN ({a}, {b})", f"{name} {negated}BETWEEN {a} AND {b}"]
    forms += [f"{name} IS {negated}NULL", f"s {negated}LIKE 'a%'", "id % 3 = 0", "NOT (n > 40000)"]
    return rng.choice(forms)


def random_table(rng, path, buildindex, stable, deferred):
    """Returns a table that was indexed, by us and by stock Lance, between other changes."""
    tables.write(path, random_rows(rng, 6000, 0), 6, enable_stable_row_ids=stable)
    lance.dataset(path).delete("id % 17 = 3 OR id BETWEEN 1000 AND 1999")
    for name in rng.sample(list(VALUES), 7):
        kind = rng.choice(["btree", "bitmap", "zonemap"])
        if rng.random() < 0.4:
            lance.dataset(path).create_scalar_index(name, kind.upper())
            continue
        flags = {"btree": {"page_size": 100}, "zonemap": {"rows_per_zone": 100}, "bitmap": {}}[kind]
        flags |= rng.choice([{}, {"num_segments": 2}, {"fragments": "0,2-3"}])
        buildindex(dataset=path, column=name, type=kind, **flags)
    dataset = tables.append(path, random_rows(rng, 500, 6000))
    dataset.update({"n": "7"}, where="id % 101 = 0")
    dataset.delete("id % 29 = 0")
    if deferred is not None:
        dataset.optimize.compact_files(target_rows_per_fragment=2500, defer_index_remap=deferred)
        dataset.delete("id % 31 = 0")
    return lance.dataset(path)


@pytest.mark.parametrize("seed", range(5))
def test_random_scans(tmp_path, plansplits, buildindex, seed):
    rng = random.Random(seed)
    stable, deferred = [(False, None), (True, None), (False, True), (True, False), (False, False)][seed % 5]
    dataset = random_table(rng, tmp_path, buildindex, stable, deferred)
    narrowed = 0
    for _ in range(25):
        condition = random_filter(rng, rng.choice([0, 0, 1, 2]))
        columns = rng.sample(["id", "_rowid", "_rowaddr", "s", "p"], rng.randint(2, 4))
        limits = {"max_row_count": rng.randint(200, 4000), "max_size_bytes": rng.randint(5000, 50000)}
        limits = dict(rng.sample(list(limits.items()), rng.randint(0, 2)))
        splits = plan(plansplits, tmp_path, filter=condition, columns=",".join(columns), **limits)

        planned = [address for split in splits for address in addresses(split)]
        assert len(set(planned)) == len(planned) == sum(split["rows"] for split in splits), condition
        for split in splits:
            assert split["rows"] <= limits.get("max_row_count", np.inf)
            assert split["bytes"] <= limits.get("max_size_bytes", 128 << 20)
        expected = dataset.to_table(columns=columns, filter=condition, use_scalar_index=False).to_pylist()
        assert (read(plansplits, splits).to_pylist() if splits else []) == expected, condition
        narrowed += len(planned) < dataset.count_rows()
    assert narrowed >= 3


def test_indexes_answer_exactly_where_they_cover(tmp_path, plansplits, buildindex):
    data = tables.rows(4000)
    tables.write(tmp_path, data.append_column("other", data["key"][::-1]), 4)
    buildindex(dataset=tmp_path, column="key", type="btree", fragments="0-2")
    buildindex(dataset=tmp_path, column="other", type="bitmap", fragments="1-3")
    buildindex(dataset=tmp_path, column="id", type="zonemap", rows_per_zone=100)
    either, both = "NOT (key > 3 OR other IS NULL)", "key < 9 AND id >= 150 AND other < 9 AND key > 2"
    for condition, refines in [
        (either, [either, None, either]),
        (both, ["id >= 150 AND other < 9", "id >= 150", "key < 9 AND id >= 150 AND key > 2"]),
    ]:
        [split] = plan(plansplits, tmp_path, filter=condition)
        assert [scan.get("filter") for scan in split["scans"]] == refines
        expected = lance.dataset(tmp_path).to_table(filter=condition, use_scalar_index=False)
        assert read(plansplits, [split]) == expected
        assert pa.concat_tables(stock_splits.read_split(json.dumps(split))) == expected
    assert addresses(plan(plansplits, tmp_path, filter="id = 150")[0]) == list(range(100, 200))


def test_unknown_index_is_ignored_and_damaged_one_is_named(tmp_path, plansplits, buildindex):
    rows = tables.rows(1000)
    dataset = tables.write(tmp_path, rows.append_column("text", rows["key"].cast(pa.string())), 2)
    dataset.create_scalar_index("text", "FM")
    condition = "text = '3'"
    assert read(plansplits, plan(plansplits, tmp_path, filter=condition)) == dataset.to_table(
        filter=condition
    )
    buildindex(dataset=tmp_path, column="id", type="btree")
    splits = plan(plansplits, tmp_path, filter="id = 3")
    for file in tmp_path.glob("_indices/*/page_lookup.lance"):
        file.write_bytes(b"\0" * file.stat().st_size)
    assert 'index "id_idx"' in plansplits.fails(dataset=tmp_path, filter="id = 3")
    shutil.rmtree(tmp_path / "_indices")
    assert read(plansplits, splits)["id"].to_pylist() == [3]


def test_huge_and_tiny_fragments_come_out_even(tmp_path, plansplits):
    lance.write_dataset(tables.rows(100_000), tmp_path)
    lance.write_dataset(tables.rows(25_000, 100_000), tmp_path, mode="append", max_rows_per_file=50)
    assert [split["rows"] for split in plan(plansplits, tmp_path, max_row_count=30_000)] == [25_000] * 5
    splits = plan(plansplits, tmp_path, max_size_bytes="100KB")
    sizes = [split["bytes"] for split in splits]
    assert len(sizes) > 3 and max(sizes) <= 100_000 and max(sizes) < 1.01 * min(sizes)
    assert read(plansplits, splits)["id"].to_pylist() == list(range(125_000))
    assert splits == plan(plansplits, tmp_path, max_size_bytes="100KB")
    assert len(plan(plansplits, tmp_path)) == 1


def test_sizes_are_the_real_bytes_of_the_columns_read(tmp_path, plansplits):
    rng = random.Random(0)
    tables.write(
        tmp_path, pa.table({"id": range(200), "wide": [rng.randbytes(20_000) for _ in range(200)]}), 2
    )
    stored = sum(file.stat().st_size for file in tmp_path.glob("data/*"))

    def size(**flags):
        return sum(split["bytes"] for split in plan(plansplits, tmp_path, **flags))

    assert size(columns="id") < 3000
    assert size() == size(columns="id", filter="wide > X'00' AND id >= 0") == pytest.approx(stored, rel=0.02)
    assert [split["rows"] for split in plan(plansplits, tmp_path, max_size_bytes=5000)] == [1] * 200
    assert len(plan(plansplits, tmp_path, max_size_bytes="1GB", max_row_count=50)) == 4
    assert len(plan(plansplits, tmp_path, max_size_bytes="1MB", max_row_count=150)) == 5


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_large_values_among_small_ones(tmp_path, plansplits, version):
    rng, limit, huge = random.Random(0), 200_000, [0, 1500, 1501, 2999]
    sizes = [400_000 if i in huge else 20_000 if 2000 <= i < 2040 else 40 * (i % 5) for i in range(3000)]
    raw = [rng.randbytes(size) if size else None for size in sizes]
    blob = pa.field("blob", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
    columns = {
        "binary": pa.array(raw),
        "nested": pa.array([{"n": 1, "parts": [value]} for value in raw]),
        "numbers": pa.array([value and np.frombuffer(value, "i8") for value in raw]),
    }
    if version == "2.2":
        data = pa.table(columns).append_column(lance.blob_field("blob"), lance.blob_array(raw))
    else:
        data = pa.table(columns).append_column(blob, pa.array(raw, blob.type))
    lance.write_dataset(data, tmp_path, data_storage_version=version)
    for name in data.column_names:
        parts = [addresses(split) for split in plan(plansplits, tmp_path, columns=name, max_size_bytes=limit)]
        assert sum(parts, []) == list(range(3000)) and len(parts) < 15, name
        assert all([row] in parts for row in huge), name
        assert max(sum(sizes[row] for row in part) for part in parts if len(part) > 1) < 1.05 * limit, name


def test_split_outlives_changes_until_its_version_is_cleaned_up(tmp_path, plansplits):
    dataset = tables.write(tmp_path, tables.rows(1000), 2)
    dataset.delete("id % 7 = 0")
    splits, before = plan(plansplits, tmp_path, filter="key > 5"), dataset.to_table(filter="key > 5")
    dataset.delete("id < 500")
    dataset = lance.write_dataset(tables.rows(10), tmp_path, mode="overwrite")
    assert read(plansplits, splits) == before
    assert pa.concat_tables(stock_splits.read_split(json.dumps(splits[0]))) == before
    dataset.cleanup_old_versions(timedelta(0), delete_unverified=True)
    error = plansplits.fails("read", "-", stdin=lines_of(splits))
    assert "version 2" in error and "has been cleaned up" in error


def test_split_of_a_branch(tmp_path, plansplits):
    branch = tables.write(tmp_path, tables.rows(100), 2).create_branch("trial")
    branch.delete("id < 30")
    assert read(plansplits, plan(plansplits, tmp_path, branch="trial"))["id"].to_pylist() == list(
        range(30, 100)
    )
