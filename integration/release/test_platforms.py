"""The archives for other machines hold what their names say."""

import shutil
import struct

import lance
import numpy as np
import pyarrow as pa
import pytest
import tables
from shipping import COMMANDS, assert_commands_work, run, unpack


@pytest.mark.parametrize(("arch", "machine"), [("amd64", 62), ("arm64", 183)])
def test_linux_programs_are_static(arch, machine, tmp_path):
    folder, loaded, dynamic, interpreter = unpack("linux", arch, tmp_path), 1, 2, 3
    for command in COMMANDS:
        elf = (folder / command).read_bytes()
        assert struct.unpack_from("<4s14xH", elf) == (b"\x7fELF", machine)
        start, size, count = struct.unpack_from("<32xQ14xHH", elf)
        segments = {struct.unpack_from("<I", elf, start + i * size)[0] for i in range(count)}
        assert segments & {loaded, dynamic, interpreter} == {loaded}


@pytest.mark.parametrize(("arch", "cpu"), [("amd64", 0x1000007), ("arm64", 0x100000C)])
def test_darwin_programs_are_mach_o(arch, cpu, tmp_path):
    folder = unpack("darwin", arch, tmp_path)
    for command in COMMANDS:
        assert struct.unpack_from("<II", (folder / command).read_bytes()) == (0xFEEDFACF, cpu)


def test_arm64_builds_indexes_that_stock_lance_agrees_with(tmp_path):
    folder, qemu = unpack("linux", "arm64", tmp_path), shutil.which("qemu-aarch64-static")
    assert_commands_work(folder, tmp_path, launcher=[qemu])

    vectors = np.random.default_rng(0).random((2000, 16), dtype=np.float32)
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), 16)
    tables.write(tmp_path / "v.lance", pa.table({"id": np.arange(2000), "v": column}), 2)
    flags = "--dataset v.lance --column v --type ivf_pq --num_partitions 8 --num_sub_vectors 8".split()
    run(qemu, folder / "buildindex", *flags, cwd=tmp_path, env={})
    dataset = lance.dataset(tmp_path / "v.lance")
    for row in range(0, 2000, 100):
        search = dataset.scanner(columns=["id"], nearest={"column": "v", "q": vectors[row], "k": 1})
        assert "v_idx" in search.explain_plan()
        assert search.to_table()["id"].to_pylist() == [row]
