"""Tables with random columns and a random history, all from one seed."""

import random
from decimal import Decimal
from typing import Any

import pyarrow as pa

PLAIN = [pa.int32(), pa.int64(), pa.float64(), pa.string(), pa.binary(), pa.bool_()]
RARER = [
    pa.uint8(),
    pa.int16(),
    pa.float32(),
    pa.large_string(),
    pa.large_binary(),
    pa.binary(5),
    pa.date32(),
    pa.timestamp("us", "UTC"),
    pa.duration("ms"),
    pa.decimal128(12, 2),
    pa.list_(pa.float32(), 4),
]


class History:
    """Writes a table, and then changes it step by step."""

    def __init__(self, table: Any, seed: int, version: str, stable: bool, defer: bool) -> None:
        self.table, self.random = table, random.Random(seed)
        self.version, self.defer = version, defer
        self.next_id = self.next_name = 0
        fields = [pa.field("id", pa.int64()), pa.field("n", pa.int64())]
        fields += [self.field(0) for _ in range(self.random.randint(2, 5))]
        # One batch for each fragment: Lance fails to slice some nested structs.
        size = self.random.choice([120, 200, 300])
        parts = [self.rows(pa.schema(fields), self.new_ids(size)) for _ in range(600 // size)]
        table.write(
            pa.concat_tables(parts),
            max_rows_per_file=size,
            data_storage_version=version,
            enable_stable_row_ids=stable,
            enable_v2_manifest_paths=self.random.random() < 0.5,
        )
        if defer:
            table.open().create_scalar_index("id", "BTREE")

    def field(self, depth: int) -> Any:
        self.next_name += 1
        name = f"c{self.next_name}"
        return pa.field(name, self.type(depth))

    def type(self, depth: int) -> Any:
        pick = self.random.random()
        if self.version == "0.1":
            return self.random.choice(PLAIN)
        if depth < 2 and pick < 0.25:
            return pa.struct([self.field(depth + 1) for _ in range(self.random.randint(1, 3))])
        if depth < 2 and pick < 0.4:
            return self.random.choice([pa.list_, pa.large_list])(self.type(depth + 1))
        if depth == 0 and pick < 0.45 and self.version == "2.2":
            return pa.map_(pa.string(), self.type(2))
        if depth == 0 and pick < 0.5:
            return pa.dictionary(pa.int32(), pa.string())
        return self.random.choice(PLAIN + RARER)

    def value(self, kind: Any, nulls: float) -> Any:
        n, types = self.random.randrange(200), pa.types
        is_struct = types.is_struct(kind)
        if self.random.random() < nulls and not (is_struct and self.version == "2.0"):
            return None
        if is_struct:
            return {f.name: self.value(f.type, nulls) for f in kind}
        if types.is_map(kind):
            return [(f"k{i}", self.value(kind.item_type, nulls)) for i in range(n % 3)]
        if types.is_fixed_size_list(kind):
            return [n / 4] * kind.list_size
        if types.is_list(kind) or types.is_large_list(kind):
            return [self.value(kind.value_type, nulls) for _ in range(n % 4)]
        if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            return f"é{n}" * (1 + n % 5)
        if types.is_dictionary(kind) or types.is_fixed_size_binary(kind):
            return f"{n % 7:05}"
        if types.is_decimal(kind):
            return Decimal(n) / 4
        return n % 2 == 0 if types.is_boolean(kind) else n

    def column(self, kind: Any, count: int) -> Any:
        nulls = 0 if self.version == "0.1" else self.random.choice([0, 0.2, 0.7])
        return pa.array([self.value(kind, nulls) for _ in range(count)], kind)

    def rows(self, schema: Any, ids: list[int]) -> Any:
        columns = [ids if f.name == "id" else self.column(f.type, len(ids)) for f in schema]
        return pa.table(columns, schema=schema)

    def new_ids(self, count: int) -> list[int]:
        self.next_id += count
        return list(range(self.next_id - count, self.next_id))

    def some_rows(self) -> str:
        start, step = self.random.randrange(self.next_id), self.random.choice([2, 3, 17, 90])
        return self.random.choice([f"id >= {start} AND id < {start + 150}", f"id % {step} = 1"])

    def some_column(self, ds: Any) -> str:
        return str(self.random.choice(ds.schema.names[2:] or ["n"]))

    def append(self, ds: Any) -> None:
        ds.insert(self.rows(ds.schema, self.new_ids(self.random.randint(1, 200))))

    def delete(self, ds: Any) -> None:
        ds.delete(self.some_rows())

    def update(self, ds: Any) -> None:
        ds.update({"n": "id + 1"}, where=self.some_rows())

    def upsert(self, ds: Any) -> None:
        ids = self.random.sample(range(self.next_id), 40) + self.new_ids(10)
        merge = ds.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
        merge.execute(self.rows(ds.schema, ids))

    def rewrite_column(self, ds: Any) -> None:
        schema = pa.schema([ds.schema.field("id"), ds.schema.field("n")])
        change = self.rows(schema, self.random.sample(range(self.next_id), 5))
        merge = ds.merge_insert("id").when_matched_update_all()
        merge.write_mode("rewrite_columns").execute(change)

    def add_field(self, ds: Any, field: Any) -> None:
        values = self.column(field.type, ds.count_rows())
        ds.add_columns(pa.table([values], schema=pa.schema([field])).to_reader())

    def add_column(self, ds: Any) -> None:
        self.add_field(ds, self.field(0))

    def add_nulls(self, ds: Any) -> None:
        # Version 2.0 could never rewrite a null struct.
        ds.add_columns(self.field(2 if self.version == "2.0" else 0))

    def add_member(self, ds: Any) -> None:
        structs = [f.name for f in ds.schema if pa.types.is_struct(f.type)]
        if structs and self.version == "2.2":
            self.add_field(ds, pa.field(self.random.choice(structs), pa.struct([self.field(2)])))

    def drop_column(self, ds: Any) -> None:
        if len(ds.schema) > 3:
            ds.drop_columns([self.some_column(ds)])

    def rename_column(self, ds: Any) -> None:
        name = self.some_column(ds)
        ds.alter_columns({"path": name, "name": name + "r"})

    def compact(self, ds: Any) -> None:
        target = self.random.choice([250, 500, 5000])
        ds.optimize.compact_files(target_rows_per_fragment=target, defer_index_remap=self.defer)

    def step(self) -> str:
        """Make one change, and return its name."""
        changes = [self.append, self.delete, self.delete, self.update, self.compact]
        changes += [self.drop_column, self.rename_column]
        if self.version != "0.1":
            changes += [self.upsert, self.rewrite_column, self.compact]
            changes += [self.add_column, self.add_nulls, self.add_member]
        change = self.random.choice(changes)
        try:
            change(self.table.open())
        except OSError as error:
            if "null_bit_buffer size too small" not in str(error):
                raise
            return f"{change.__name__}, which Lance failed to make"
        return change.__name__
