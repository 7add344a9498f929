"""A LanceDB database that is indexed and maintained as the README says, and used for a week.

LanceDB only writes and searches.
"""

import datetime
import json

import lancedb
import numpy as np
import pyarrow as pa
from commands import Command

DIMENSIONS, DOCUMENTS, DAYS = 32, 2000, 7
WORDS = ["maple", "harbour", "violin", "glacier", "saffron", "lantern", "orchid"]
START = datetime.datetime(2026, 1, 1)
DOCUMENT = pa.schema(
    {
        "id": pa.int64(),
        "text": pa.string(),
        "tags": pa.list_(pa.string()),
        "meta": pa.json_(),
        "vector": pa.list_(pa.float32(), DIMENSIONS),
    }
)
IMAGE = pa.schema([pa.field("id", pa.int64()), lancedb.blob("image")])
INDEXES = [
    ("documents", "id", "btree", {}),
    ("documents", "text", "inverted", {"with_position": True}),
    ("documents", "tags", "label_list", {}),
    ("documents", "meta", "json", {"path": "author"}),
    ("documents", "vector", "ivf_rq", {"metric": "cosine"}),
    ("events", "at", "zonemap", {}),
    ("events", "kind", "bitmap", {}),
    ("images", "id", "btree", {}),
]


def document(i, day):
    return {
        "id": i,
        "text": f"Notes on {WORDS[(i + day) % 7]} number n{i}, written on day{day}",
        "tags": [f"topic-{i % 10}", f"day-{day}"],
        "meta": json.dumps({"author": (i + day) % 50}),
        "vector": np.random.default_rng([i, day]).standard_normal(DIMENSIONS).tolist(),
    }


def event(i):
    return {"id": i, "at": START + datetime.timedelta(minutes=i), "kind": ["view", "click", "buy"][i % 3]}


def image(i, day):
    # Some are large enough for Lance to keep them in a file of their own.
    return {"id": i, "image": np.random.default_rng([i, day]).bytes(100_000 if i % 5 == 0 else 2000)}


class Table:
    """A LanceDB table, and the rows that it should have."""

    def __init__(self, database, name, rows, schema=None):
        self.table = lancedb.connect(database).create_table(name, rows, schema=schema)
        self.rows, self.next = {row["id"]: row for row in rows}, len(rows)

    def append(self, count, make):
        rows = [make(i) for i in range(self.next, self.next + count)]
        self.table.add(rows)
        self.rows, self.next = self.rows | {row["id"]: row for row in rows}, self.next + count

    def upsert(self, rows):
        merge = self.table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
        merge.execute(rows)
        self.rows |= {row["id"]: row for row in rows}

    def delete(self, ids):
        self.table.delete(f"id >= {ids.start} AND id < {ids.stop}")
        self.rows = {i: row for i, row in self.rows.items() if i not in ids}

    def check(self, query, keeps, plan):
        query = query.limit(100_000)
        assert plan in query.explain_plan()
        assert sorted(ids_of(query)) == sorted(i for i, row in self.rows.items() if keeps(row)) != []

    def check_filter(self, condition, keeps, index):
        self.check(self.table.search().where(condition), keeps, f"@{index}")


def ids_of(query):
    return query.to_arrow()["id"].to_pylist()


def search_documents(documents, day):
    table = documents.table
    documents.check_filter("id < 500", lambda row: row["id"] < 500, "id_idx")
    documents.check_filter("array_has(tags, 'day-0')", lambda row: "day-0" in row["tags"], "tags_idx")
    documents.check_filter(
        "json_get_int(meta, 'author') = 7", lambda row: row["meta"] == '{"author": 7}', "meta_idx"
    )
    documents.check(table.search("violins", query_type="fts"), lambda row: "violin" in row["text"], "Match")
    documents.check(
        table.search('"maple number"', query_type="fts"), lambda row: "maple" in row["text"], "Phrase"
    )
    # The first has just been upserted, and the second appended.
    for row in [documents.rows[1000 + day], documents.rows[documents.next - 1]]:
        nearest = table.search(row["vector"]).distance_type("cosine").limit(5)
        assert "ANNSubIndex" in nearest.explain_plan() and ids_of(nearest)[0] == row["id"]
        today = ids_of(nearest.where(f"array_has(tags, 'day-{day}')"))
        assert [documents.rows[i]["tags"][1] for i in today] == [f"day-{day}"] * 5
        hybrid = table.search(query_type="hybrid").vector(row["vector"]).text(f"n{row['id']}")
        assert ids_of(hybrid.distance_type("cosine").limit(5))[0] == row["id"]


def search_events(events):
    since = START + datetime.timedelta(minutes=events.next - 100)
    events.check_filter(f"at >= timestamp '{since}'", lambda row: row["at"] >= since, "at_idx")
    events.check_filter("kind = 'buy'", lambda row: row["kind"] == "buy", "kind_idx")


def search_images(images):
    images.check_filter("id >= 10", lambda row: row["id"] >= 10, "id_idx")
    found = images.table.search().select(["id"]).with_row_id(True).limit(1000).to_arrow()
    blobs = images.table.fetch_blobs("image", found["_rowid"].to_pylist())
    assert blobs.to_pylist() == [images.rows[i]["image"] for i in found["id"].to_pylist()]


def quietly(*args, **flags):
    done = Command("lancebeam").run(*args, **flags)
    print(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert "warning" not in done.stdout.lower()
    return done.stdout


def test_a_week(tmp_path):
    documents = Table(tmp_path, "documents", [document(i, 0) for i in range(DOCUMENTS)], DOCUMENT)
    events = Table(tmp_path, "events", [event(i) for i in range(1000)])
    images = Table(tmp_path, "images", [image(i, 0) for i in range(40)], IMAGE)
    for table, column, kind, settings in INDEXES:
        quietly("buildindex", dataset=tmp_path / f"{table}.lance", column=column, type=kind, **settings)

    for day in range(1, DAYS + 1):
        documents.append(100, lambda i, day=day: document(i, day))
        documents.upsert([document(i, day) for i in range(1000 + day, 1500, 10)])
        documents.delete(range(40 * day, 40 * day + 30))
        for _ in range(12):
            events.append(20, event)
        events.delete(range(100 * day - 100, 100 * day))
        images.append(5, lambda i, day=day: image(i, day))
        images.upsert([image(20 + day, day)])
        images.delete(range(day, day + 1))

        assert quietly("status", database=tmp_path).count("rows not covered") == len(INDEXES)
        # No version here gets seven days old, so from the second night a number of them stands in for that.
        report = quietly("maintain", database=tmp_path, **({"retain_versions": 10} if day > 1 else {}))
        assert "3 tables: 3 maintained" in report
        assert day > 1 or report.count("old versions still hold the files that were replaced") == 3

        assert quietly("status", database=tmp_path, check=True).count("100% covered") == len(INDEXES)

        for table in [documents, events, images]:
            table.table.checkout_latest()
            assert day == 1 or len(table.table.list_versions()) <= 10
            assert table.table.stats()["fragment_stats"]["num_fragments"] <= 8
        search_documents(documents, day)
        search_events(events)
        search_images(images)

    assert "3 with nothing to do" in quietly("maintain", database=tmp_path, retain_versions=10)
    assert quietly("maintain", database=tmp_path, verify=True).count(": right for") == len(INDEXES)
