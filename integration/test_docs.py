"""The commands in the docs work."""

import lance
import lancedb
from judge import assert_agrees, coverage_of
from manual import run_block, shell_blocks, write_readings


def test_indexes(tmp_path):
    table = tmp_path / "readings.lance"
    write_readings(table)
    for block in shell_blocks("docs/indexes.md"):
        run_block(block, tmp_path)
    assert coverage_of(table, "celsius_idx") == [list(range(8))]
    assert_agrees(table, "celsius")
    assert_agrees(table, "sensor")


def test_the_readme_on_a_table_that_lancedb_made(tmp_path):
    write_readings(tmp_path / "source")
    lancedb.connect(tmp_path).create_table("readings", lance.dataset(tmp_path / "source").to_table())
    blocks = [block for block in shell_blocks("README.md") if not block.startswith("make")]
    assert "sensor-00042" in "".join(run_block(block, tmp_path) for block in blocks)

    table = lancedb.connect(tmp_path).open_table("readings")
    query = table.search().where("sensor = 'sensor-00042'")
    assert "sensor_idx" in query.explain_plan()
    assert query.limit(100).to_arrow()["place"].to_pylist() == ["roof"] * 16
