"""A random mix of our jobs and stock Lance's writes, on one table."""

import datetime
import itertools
import random
import subprocess
import time

import judge
import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vectors
from commands import Command
from gate import Gate
from soaking import LONG, MIXES, SEED, STEPS, count

INDEXES = {"a": "btree", "b": "bitmap", "c": "zonemap", "v": "ivf_flat"}
SCALARS = ["a", "b", "c"]


class Soak:
    """Each write is also made to `rows`, which is what the table must hold."""

    def __init__(self, folder, seed, stable):
        self.chance, self.path, self.input = random.Random(seed), folder / "t.lance", folder / "input.parquet"
        self.rows, self.next_id, self.races = {}, 0, 0
        lance.write_dataset(
            self.new_rows(600), self.path, max_rows_per_file=200, enable_stable_row_ids=stable
        )

    @property
    def dataset(self):
        return lance.dataset(self.path)

    def value(self):
        return None if self.chance.random() < 0.1 else self.chance.randrange(30)

    def make(self, ids):
        data = vectors.rows_of(vectors.clustered(len(ids), dim=8, seed=self.chance.randrange(1 << 30)))
        scalars = {name: pa.array([self.value() for _ in ids], pa.int64()) for name in SCALARS}
        data = pa.table({"id": ids, **scalars, "v": data["v"]})
        self.rows |= {row["id"]: row for row in data.drop_columns("v").to_pylist()}
        return data

    def new_rows(self, number):
        self.next_id += number
        return self.make(list(range(self.next_id - number, self.next_id)))

    def some_ids(self):
        ids = sorted(self.rows)
        start = self.chance.randrange(len(ids) - 40)
        return ids[start : start + self.chance.randint(2, 40)]

    def append(self):
        lance.write_dataset(self.new_rows(self.chance.randint(20, 150)), self.path, mode="append")

    def delete(self):
        if len(self.rows) > 300:
            ids = self.some_ids()
            self.dataset.delete(f"id BETWEEN {ids[0]} AND {ids[-1]}")
            self.rows = {key: row for key, row in self.rows.items() if key not in ids}

    def update(self):
        ids, column, value = self.some_ids(), self.chance.choice(SCALARS), self.chance.randrange(30)
        self.dataset.update({column: str(value)}, where=f"id BETWEEN {ids[0]} AND {ids[-1]}")
        for key in ids:
            self.rows[key][column] = value

    def merge_insert(self):
        data = pa.concat_tables([self.make(self.some_ids()), self.new_rows(10)])
        self.dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(data)

    def compact(self):
        self.dataset.optimize.compact_files(target_rows_per_fragment=self.chance.choice([150, 400]))

    def optimise(self):
        # After a rewrite in place, stock Lance revives old entries in any segment that it
        # does not merge, and a zonemap's old nulls even then.
        self.dataset.optimize.optimize_indices(index_names=["a_idx", "b_idx"], num_indices_to_merge=100)
        self.dataset.optimize.optimize_indices(index_names=["v_idx"])

    def clean_up(self):
        self.dataset.cleanup_old_versions(datetime.timedelta(0))

    def index_job(self, column=None):
        column = column or self.chance.choice(list(INDEXES))
        flags = {"column": column, "type": INDEXES[column], "num_segments": self.chance.randint(1, 3)}
        # A refresh takes the index's settings, which stock Lance may have changed.
        settings = {"c": {"rows_per_zone": 16}, "v": {"num_partitions": 2}}.get(column, {})
        flags |= {"incremental": True} if self.chance.random() < 0.5 else settings
        return flags | {"dataset": self.path}

    def build(self, column=None):
        Command("buildindex")(**self.index_job(column))

    def our_job(self):
        """An index job, a compaction, a clean-up or all three, as a command and its flags."""
        compact = {"dataset": self.path, "target_rows_per_fragment": self.chance.choice([150, 400])}
        cleanup = {"dataset": self.path, "older_than": "0s"}
        others = [(Command("lancebeam", "compact"), compact), (Command("lancebeam", "cleanup"), cleanup)]
        others.append((Command("lancebeam", "maintain"), cleanup))
        return self.chance.choice([(Command("buildindex"), self.index_job())] * 2 + others + others[:1])

    def maintain(self):
        command, flags = self.our_job()
        command(**flags)

    def merge_column(self):
        ids, column = self.some_ids(), self.chance.choice(SCALARS)
        for key in ids:
            self.rows[key][column] = self.value()
        values = pa.array([self.rows[key][column] for key in ids], pa.int64())
        pq.write_table(pa.table({"id": ids, column: values}), self.input)
        Command("mergecolumns")(dataset=self.path, input=self.input, on="id", update=True)

    def stock_write(self):
        writes = [self.append, self.delete, self.update, self.merge_insert]
        return self.chance.choice([*writes, self.compact, self.optimise, self.clean_up])

    def race(self):
        (command, flags), write = self.our_job(), self.stock_write()
        print(" ", write.__name__, "beside", command.words, flags)
        # Only the long mode leaves the order to chance, since a failure may not repeat.
        beside = self.write_freely if LONG and self.chance.random() < 0.5 else self.write_at_a_gate
        code, message = beside(command, flags, write)
        assert code == 0, message
        self.races += 1

    def write_at_a_gate(self, command, flags, write):
        """Holds the job at a write of its own, at the latest that of its manifest."""
        writes = itertools.count(-self.chance.randrange(24))

        def holds(key, _):
            return next(writes) >= 0 or key.endswith(".manifest")

        with Gate(self.path.parent, holds) as gate:
            argv = command.argv(**gate.flags(**flags))
            with gate.holding(argv, may_end=True) as job:
                with gate.lock:
                    write()
                gate.open()
                message = job.communicate(timeout=300)[1]
        return job.returncode, message

    def write_freely(self, command, flags, write):
        """Stock Lance may lose, but only with a conflict."""
        argv = command.argv(**flags)
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as job:
            time.sleep(self.chance.uniform(0, 0.05))
            try:
                write()
            except (OSError, RuntimeError) as error:
                if write not in (self.compact, self.optimise) or "conflict" not in str(error).lower():
                    raise
            message = job.communicate(timeout=300)[1]
        return job.returncode, message

    def step(self):
        action = self.chance.choice(
            [self.stock_write(), self.stock_write(), self.race, self.race, self.maintain, self.merge_column]
        )
        print(action.__name__)
        action()

    def check(self):
        dataset = self.dataset
        dataset.validate()
        found = dataset.to_table(["id", *SCALARS]).sort_by("id").to_pylist()
        assert found == [self.rows[key] for key in sorted(self.rows)]
        assert len(dataset.describe_indices()) == len(INDEXES)
        for column in SCALARS:
            value = self.chance.randrange(30)
            filters = [
                f"{column} = {value}",
                f"{column} < {value}",
                f"{column} >= {value}",
                f"{column} IS NULL",
            ]
            judge.assert_agrees(dataset, column, filters, must_use=False)
        query = vectors.clustered(1, dim=8)[0]
        nearest = {"column": "v", "q": query, "k": 2 * len(found), "nprobes": 100}
        indexed, scanned = (
            dataset.to_table(["id", "_distance"], nearest=nearest | {"use_index": use}).sort_by("id")
            for use in (True, False)
        )
        assert indexed["id"].equals(scanned["id"])
        assert indexed["_distance"].to_pylist() == pytest.approx(scanned["_distance"].to_pylist(), abs=1e-3)


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("seed", range(SEED, SEED + MIXES))
def test_every_index_agrees_with_a_scan(tmp_path, seed, stable):
    soak = Soak(tmp_path, seed, stable)
    for column in INDEXES:
        soak.build(column)
    for column in SCALARS:
        judge.assert_agrees(soak.path, column)
    for _ in range(STEPS):
        soak.step()
        soak.check()
    count("mixed operations", STEPS)
    count("racing operations", soak.races)
