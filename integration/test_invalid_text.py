"""A string that is not UTF-8 reaches no index, export or table."""

import lance
import pyarrow as pa
import pytest
from commands import files_of


@pytest.mark.parametrize("version", ["legacy", "2.0", "2.2"])
def test_a_damaged_data_file(buildindex, plansplits, tmp_path, version):
    path = tmp_path / "t"
    lance.write_dataset(pa.table({"title": ["first", "needle", "last"]}), path, data_storage_version=version)
    buildindex(dataset=path, column="title", type="btree")
    (file,) = path.glob("data/*")
    file.write_bytes(file.read_bytes().replace(b"needle", b"nee\xffle", 1))
    before = files_of(path)
    for message in (
        *(
            buildindex.fails(dataset=path, column="title", type=kind)
            for kind in ("btree", "bitmap", "zonemap", "ngram")
        ),
        plansplits.fails("read", "-", stdin=plansplits(dataset=path), format="csv"),
    ):
        assert "not UTF-8" in message and '"title"' in message and file.name in message
    verified = buildindex.run("verify", dataset=path, name="title_idx")
    assert verified.returncode != 0 and "not UTF-8" in verified.stdout + verified.stderr
    assert files_of(path) == before


def test_an_input(mergecolumns, tmp_path):
    lance.write_dataset(pa.table({"id": [1, 2]}), tmp_path / "t")
    halves = pa.array([b"\xc3", b"\xa9"]).view(pa.string())
    data = pa.table({"id": [1, 2], "tags": pa.ListArray.from_arrays([0, 0, 2], halves)})
    with pa.ipc.new_file(tmp_path / "in", data.schema) as out:
        out.write_table(data)
    message = mergecolumns.fails(dataset=tmp_path / "t", input=tmp_path / "in", on="id")
    assert 'whose id is 2, field "tags.item" has text that is not UTF-8' in message
    assert lance.dataset(tmp_path / "t").version == 1
