"""A table's storage options reach every location of its job."""

import json

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import splitting
import vectors
from gate import Gate
from judge import assert_agrees


@pytest.mark.parametrize("runner", ["direct", "prism"])
def test_a_local_table_with_the_rest_in_a_bucket(
    buildindex, mergecolumns, plansplits, tmp_path, monkeypatch, runner
):
    # Whatever goes by the environment finds nothing there.
    monkeypatch.setenv("AWS_ENDPOINT", "http://127.0.0.1:1")
    table, bucket = vectors.write(tmp_path / "t", vectors.clustered(500)), tmp_path / "bucket"
    bucket.mkdir()
    pq.write_table(pa.table({"id": [3], "score": [7]}), bucket / "scores.parquet")
    with Gate(bucket) as gate:

        def flags(**flags):
            return gate.flags(runner=runner, **flags)

        common = {"dataset": table, "work_dir": bucket / "work"}
        buildindex(**flags(column="id", type="btree", output=bucket / "summary.json", json=True, **common))
        assert json.loads((bucket / "summary.json").read_text())["rows"] == 500
        model = flags(column="v", type="ivf_sq", model=bucket / "model", **common)
        buildindex("train", **model)
        buildindex(**model)
        mergecolumns(**flags(input=bucket / "scores.parquet", on="id", **common))
        splits = splitting.plan(plansplits, table, **gate.flags())
        assert "lancebeam_" not in json.dumps(splits)
        plansplits(
            "read", "-", stdin=splitting.lines_of(splits), **flags(format="parquet", output=bucket / "out")
        )
    assert pq.read_table(bucket / "out").sort_by("id")["score"] == lance.dataset(table).to_table()["score"]
    assert_agrees(table, "id")
    assert vectors.indexed_ids(table) == list(range(500))


def test_a_base_path_takes_its_own_options(buildindex, s3, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT", s3["aws_endpoint"])  # which is refused without allow_http
    table, options = tmp_path / "t", {f"base_1.{name}": value for name, value in s3.items()}
    bases = [lance.DatasetBasePath("s3://tables/base-of-its-own", name="far")]
    rows = pa.table({"id": range(100)})
    lance.write_dataset(rows, table, initial_bases=bases, target_bases=["far"], storage_options=options)
    assert not list(table.glob("data/*"))
    given = [f"{name}={value}" for name, value in options.items()]
    buildindex(dataset=table, column="id", type="btree", storage_option=given)
    assert_agrees(lance.dataset(table, storage_options=options), "id", ["id = 7"])
