"""`load` creates, appends and overwrites, as stock Lance judges."""

import datetime
import decimal
import json
import random
import signal
import uuid

import duckdb
import lance
import lancedb
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import tables
from catalogs import Catalog
from commands import files_of
from gate import Gate, is_checkpoint
from judge import assert_agrees
from lance_namespace import DeclareTableRequest


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t.lance"


def numbers(count, first=0):
    ids = range(first, first + count)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "key": pa.array([str(i) if i % 7 else None for i in ids], pa.string()),
        }
    )


def saved(folder, rows, **options):
    path = folder / f"{uuid.uuid4()}.parquet"
    pq.write_table(pa.table(rows), path, **options)
    return path


def parts(folder, count, rows):
    (folder / "in").mkdir()
    for i in range(count):
        pq.write_table(numbers(rows, i * rows), folder / "in" / f"{i:03}.parquet")
    return folder / "in"


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_each_mode_between_stock_writers(load, table, tmp_path, stable, version):
    flags = {"enable_stable_row_ids": True} if stable else {}
    rows = numbers(1200)
    summary = load.json(
        dataset=table,
        input=parts(tmp_path, 12, 100),
        max_rows_per_file=500,
        data_storage_version=version,
        **flags,
    )
    assert (summary["mode"], summary["version"], summary["rows"]) == ("create", 1, 1200)
    ds = lance.dataset(table)
    assert ds.to_table().equals(rows) and (ds.data_storage_version, ds.has_stable_row_ids) == (
        version,
        stable,
    )
    assert [f.count_rows() for f in ds.get_fragments()] == [500, 500, 200]
    assert summary["bytes"] == sum(f.stat().st_size for f in table.glob("data/*"))

    ds.create_scalar_index("id", "BTREE")
    ds.delete("id = 3")
    ds.update_config({"kept": "yes"})
    more = numbers(5, 1200)
    load(dataset=table, input=saved(tmp_path, more.select(reversed(more.column_names))), mode="append")
    ds = tables.append(table, numbers(5, 1205))
    assert ds.to_table().equals(numbers(1210).filter([i != 3 for i in range(1210)]))
    assert len(set(ds.to_table([], with_row_id=True)["_rowid"].to_pylist())) == 1209
    assert_agrees(ds, "id", ["id > 1199"])

    # Stock's own overwrite of a copy is the model.
    other = pa.table({"name": ["a", None], "id": [1.5, 2.5]})
    load(dataset=table, input=saved(tmp_path, other), mode="overwrite")
    ours = lance.dataset(table)
    ds.restore()
    stock = lance.write_dataset(other, table, mode="overwrite")
    assert ours.to_table().equals(other) and ours.schema == stock.schema and ours.config() == stock.config()
    assert ours.describe_indices() == [] and [f.fragment_id for f in ours.get_fragments()] == [5]
    if stable:
        assert ours.to_table([], with_row_id=True)["_rowid"].to_pylist() == [1210, 1211]
    ours.validate()
    ours.restore()
    assert tables.append(table, other).count_rows() == 4
    assert not (table / "_lancebeam").exists()


def test_text_and_other_inputs(load, tmp_path):
    expected = [{"id": 1, "zip": "01234", "v": [1.0, 2.0]}, {"id": 2, "zip": None, "v": None}]
    types = {"id": pa.int64(), "zip": pa.string(), "v": pa.list_(pa.float32(), 2)}
    rows = pa.Table.from_pylist(expected, pa.schema(types))
    (tmp_path / "a.csv").write_text('id;zip;v\r\n1;01234;"[1, 2]"\r\n2;;\r\n', encoding="utf-16")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, expected)))
    pyarrow.feather.write_feather(rows, tmp_path / "a.arrow")
    lance.write_dataset(rows, tmp_path / "a.lance")
    for name in ["a.csv", "a.jsonl", "a.arrow", "a.lance"]:
        table = tmp_path / "db" / f"{name[2:]}.lance"
        load(dataset=table, input=tmp_path / name, column_type=["zip=string", "v=float32[2]"])
        load(dataset=table, input=tmp_path / name, mode="append")
        assert (
            lancedb.connect(tmp_path / "db")
            .open_table(name[2:])
            .to_arrow()
            .equals(pa.concat_tables([rows] * 2))
        )
    (tmp_path / "one.csv").write_text("word\nhen\nfox; wolf\n")
    load(dataset=tmp_path / "one.lance", input=tmp_path / "one.csv")
    assert lance.dataset(tmp_path / "one.lance").to_table().to_pydict() == {"word": ["hen", "fox; wolf"]}


def test_an_append_takes_the_tables_types(load, table, tmp_path):
    own = {
        "small": pa.array([1], pa.int8()),
        "kind": pa.array(["a"]).dictionary_encode().cast(pa.dictionary(pa.int8(), pa.string())),
        "doc": pa.array(['{"a":1}'], pa.json_()),
        "v": pa.array([[1, 2]], pa.list_(pa.float32(), 2)),
        "absent": pa.array([{"x": [1]}]),
    }
    lance.write_dataset(pa.table(own), table)
    given = {"v": [[3.0, 4.0], None], "Doc": ['{"b": 2}', None], "kind": ["b", None], "small": [2, None]}
    done = load.run(dataset=table, input=saved(tmp_path, given), mode="append")
    assert 'lacks column "absent"' in done.stderr
    assert lance.dataset(table).to_table().to_pylist()[1:] == [
        {"small": 2, "kind": "b", "doc": '{"b":2}', "v": [3.0, 4.0], "absent": None},
        dict.fromkeys(own),
    ]
    before = files_of(table)
    for rows, cause in [
        ({"small": [300]}, "do not fit type int8"),
        ({"small": ["1"]}, "do not fit type int8"),
        ({"smal": [1]}, 'did you mean "small"'),
        ({"small": [1], "SMALL": [2]}, "stand for"),
        ({"doc": ["{"]}, "JSON"),
        ({"v": [[1.0]]}, '"v"'),
        ({"kind": [str(i) for i in range(200)]}, "int8 keys"),
    ]:
        assert cause in load.fails(dataset=table, input=saved(tmp_path, rows), mode="append"), rows
        assert files_of(table) == before


def test_no_rows(load, table, tmp_path):
    empty = saved(tmp_path, numbers(0))
    done = load.run(dataset=table, input=empty, mode="append")
    assert "so it is created" in done.stderr and lance.dataset(table).schema == numbers(0).schema
    assert not load.json(dataset=table, input=empty, mode="append")["committed"]
    (tmp_path / "quiet.csv").write_text("id,key\n")
    assert "--allow_empty" in load.fails(dataset=table, input=tmp_path / "quiet.csv", mode="append")
    assert not load.json(dataset=table, input=tmp_path / "quiet.csv", mode="append", allow_empty=True)[
        "committed"
    ]
    assert tables.append(table, numbers(3)).version == 2
    load(dataset=table, input=empty, mode="overwrite")
    assert lance.dataset(table).count_rows() == 0


def test_mistakes_leave_nothing(load, table, tmp_path):
    good, text = saved(tmp_path, {"id": [1]}), tmp_path / "in.csv"
    for content, cause in [
        ("1,2.5\n3,4\n", "does not look like a header"),
        ("Report,,\nid,a,b\n1,2,3\n", "does not look like a header"),
        ("Order,,Price,\nid,a,net,gross\n1,2,3,4\n", "does not look like a header"),
        ("sep=;\nid;a\n1;2\n", "does not look like a header"),
        ("Report\nid,a\n1,2\n", "line 2"),
        ("a,A\n1,2\n", "cannot tell apart"),
        ("a.b,c\n1,2\n", "cannot be called"),
    ]:
        text.write_text(content)
        assert cause in load.fails(dataset=table, input=text), content
    late = saved(tmp_path, {"id": [1, 2, 300]}, row_group_size=1)
    assert "int8" in load.fails(dataset=table, input=late, column_type="id=int8")
    for flags in [{"mode": "upsert"}, {"data_storage_version": "0.1"}, {"dataset_version": 1}]:
        load.fails(dataset=table, input=good, code=2, **flags)
    explained = load.json(dataset=table, input=good, explain=True)
    assert (explained["mode"], explained["columns"]) == ("create", [{"name": "id", "type": "int64"}])
    assert not table.exists()

    lance.write_dataset(
        pa.table({"id": [1], "a": [1]}, pa.schema([("id", pa.int64()), ("a", pa.int64(), False)])), table
    )
    before = files_of(table)
    assert "exists already" in load.fails(dataset=table, input=good)
    assert "does not allow nulls" in load.fails(dataset=table, input=good, mode="append")
    assert "stable row ids" in load.fails(
        dataset=table, input=good, mode="overwrite", enable_stable_row_ids=True
    )
    assert "Replaces   1 row" in load(dataset=table, input=good, mode="overwrite", explain=True)
    assert files_of(table) == before


@pytest.mark.parametrize(
    ("value", "kind", "loads"),
    [
        ("[i, NULL, 2]", "FLOAT[3]", True),
        ("[i, 1]", "VARCHAR[2]", True),
        ("[i, 1]", "TINYINT[2]", False),
        ("[[i, 1], [2, 3]]", "INT[2][2]", False),
        ("[NULL, [i, 3]]", "INT[2][]", False),
        ("[{a: i}, {a: 1}]", "STRUCT(a INT)[2]", False),
        ("{a: [i, 1]}", "STRUCT(a INT[2])", False),
    ],
)
def test_null_arrays_of_duckdb_never_shift_rows(load, table, tmp_path, value, kind, loads):
    """DuckDB writes a level for each item of a null array, which Arrow's readers count as items."""
    rows = duckdb.sql(f"SELECT CASE WHEN i != 1 THEN {value}::{kind} END AS v FROM range(4) t(i)")
    rows.write_parquet(str(tmp_path / "in.parquet"))
    if loads:
        load("--dataset", table, "--input", tmp_path / "in.parquet")
        assert lance.dataset(table).to_table().to_pylist() == rows.to_arrow_table().to_pylist()
    else:
        assert "cast it to a LIST" in load.fails("--dataset", table, "--input", tmp_path / "in.parquet")
        assert not table.exists()


def is_manifest(key, _body):
    return key.endswith(".manifest")


def test_a_rerun_after_a_kill_resumes(load, table, tmp_path):
    source = parts(tmp_path, 4, 100)
    with Gate(tmp_path, is_checkpoint, after=2) as gate:
        flags = gate.flags(dataset=table, threads=1) | {"input": source}
        with gate.holding(load.argv(**flags)) as process:
            while len(list(table.glob("_lancebeam/*/done/*"))) < 2:
                assert process.poll() is None
        gate.open()
        summary = load.json(**flags)
    assert summary["rows_resumed"] >= 200 and lance.dataset(table).to_table().equals(numbers(400))
    assert len(list(table.glob("data/*"))) == 1


@pytest.mark.parametrize("cleaned", [False, True])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_an_append_killed_as_it_committed_is_not_repeated(load, table, tmp_path, cleaned, elsewhere):
    tables.write(table, numbers(10), 1)
    with Gate(tmp_path, is_manifest) as gate:
        flags = gate.flags(dataset=table, mode="append") | {"input": saved(tmp_path, numbers(5, 10))}
        with gate.holding(load.argv(**flags)) as process:
            process.send_signal(signal.SIGKILL)
        gate.open()
        while lance.dataset(table).version < 2:
            pass
        if elsewhere:  # so its lease still holds, and the rerun takes another folder
            (owner,) = table.glob("_lancebeam/*/owner-1")
            owner.write_text(json.dumps(json.loads(owner.read_text()) | {"machine": "another"}))
        ds = tables.append(table, numbers(1, 15))
        if cleaned:
            ds.cleanup_old_versions(datetime.timedelta(0))
        done = load.run(**flags)
    assert (
        done.returncode == cleaned and ("may have appended" if cleaned else "not added again") in done.stderr
    )
    assert lance.dataset(table).to_table().equals(numbers(16))


@pytest.mark.parametrize("mode", ["create", "append", "overwrite"])
@pytest.mark.parametrize("exists", [False, True])
def test_another_writer_commits_first(load, table, tmp_path, mode, exists):
    if exists:
        tables.write(table, numbers(1), 1)
    with Gate(tmp_path, is_manifest) as gate:
        flags = gate.flags(dataset=table, mode=mode) | {"input": saved(tmp_path, numbers(1, 2))}
        with gate.holding(load.argv(**flags), may_end=exists and mode == "create") as process:
            tables.append(table, numbers(1, 1))
            gate.open()
            errors = process.communicate(timeout=60)[1]
    assert process.returncode == (mode == "create"), errors
    theirs = [0] * exists + [1]
    expected = {"create": theirs, "append": [*theirs, 2], "overwrite": [2]}[mode]
    assert lance.dataset(table).to_table()["id"].to_pylist() == expected


def test_a_declared_table_of_a_namespace(load, tmp_path):
    with Catalog(tmp_path / "root") as catalog:
        flags = catalog.flags("t", input=saved(tmp_path, numbers(3)))
        assert "404" in load.fails(**flags)
        catalog.client.declare_table(DeclareTableRequest(id=["t"]))
        load(**flags)
        assert catalog.created == [1] and catalog.open("t").to_table().equals(numbers(3))


def random_column(rng, depth=0):
    """A type that all four writers have, and a maker of its values."""
    moment = datetime.datetime(2020, 1, 1)
    kinds = [
        (pa.bool_(), lambda: rng.random() < 0.5),
        (pa.int8(), lambda: rng.randint(-128, 127)),
        (pa.uint16(), lambda: rng.randint(0, 65535)),
        (pa.int64(), lambda: rng.randint(-(2**63), 2**63 - 1)),
        (pa.uint64(), lambda: rng.getrandbits(64)),
        (pa.float32(), lambda: rng.randint(-999, 999) / 8),
        (pa.float64(), lambda: rng.gauss(0, 1e9)),
        (pa.string(), lambda: "".join(rng.choices('aé漢",\n', k=rng.randrange(6)))),
        (pa.binary(), lambda: rng.randbytes(rng.randrange(6))),
        (
            pa.decimal128(rng.choice([9, 15, 30]), 2),
            lambda: decimal.Decimal(rng.randint(-(10**8), 10**8)) / 100,
        ),
        (pa.date32(), lambda: moment.date() + datetime.timedelta(rng.randint(-30000, 30000))),
        (
            pa.timestamp("us"),
            lambda: moment + datetime.timedelta(microseconds=rng.randint(-(10**15), 10**15)),
        ),
        (pa.timestamp("us", "UTC"), lambda: moment + datetime.timedelta(seconds=rng.randrange(10**8))),
    ]
    kind, make = rng.choice(kinds)
    if depth < 2 and rng.random() < 0.2:
        item, make_item = random_column(rng, depth + 1)
        kind, make = pa.list_(item), lambda: [make_item() for _ in range(rng.randrange(4))]
    elif depth < 2 and rng.random() < 0.2:
        fields = {name: random_column(rng, depth + 1) for name in "xy"}
        kind = pa.struct({name: t for name, (t, _) in fields.items()})
        make = lambda: {name: value() for name, (_, value) in fields.items()}  # noqa: E731
    return kind, lambda: None if rng.random() < 0.1 else make()


def with_pandas(rows, path):
    rows.to_pandas(types_mapper=pd.ArrowDtype).to_parquet(path)


def connect():
    return duckdb.connect(config={"autoinstall_known_extensions": False})


def query(sql):
    with connect() as connection:
        return connection.sql(sql).to_arrow_table()


WRITERS = {
    "pyarrow": pq.write_table,
    "pandas": with_pandas,
    "polars": lambda rows, path: polars.from_arrow(rows).write_parquet(path),
    "duckdb": lambda rows, path: connect().from_arrow(rows).write_parquet(str(path)),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_round_trip_over_random_schemas(load, plansplits, tmp_path, writer):
    for seed in range(4):
        rng, folder = random.Random(f"{writer}{seed}"), tmp_path / str(seed)
        columns = {f"c{i}": random_column(rng) for i in range(20)}
        rows = pa.table(
            {name: pa.array([make() for _ in range(200)], t) for name, (t, make) in columns.items()}
        )
        folder.mkdir()
        WRITERS[writer](rows, folder / "in.parquet")
        written = pq.read_table(folder / "in.parquet")
        assert written.to_pylist() == rows.to_pylist()

        load(dataset=folder / "t.lance", input=folder / "in.parquet")
        assert lance.dataset(folder / "t.lance").to_table().equals(written), seed
        splits = plansplits(dataset=folder / "t.lance")
        plansplits("read", "-", stdin=splits, format="parquet", output=folder / "out")
        exported = pq.read_table(folder / "out")
        assert exported.to_pylist() == rows.to_pylist() and exported.cast(rows.schema).equals(rows), seed
        assert query(f"FROM '{folder}/out/*.parquet'").equals(query(f"FROM '{folder}/in.parquet'")), seed
