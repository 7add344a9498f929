"""What a local run exposes. These tests run in a network namespace of their own."""

import subprocess
import sys
from pathlib import Path

import lance
import pytest
import tables
from commands import ROOT
from judge import assert_agrees

PRIVATE_NETWORK = ROOT / "scripts" / "private-network.sh"


@pytest.fixture
def table(tmp_path):
    tables.write(tmp_path, tables.rows(6_000_000), 8)  # enough that the job can be caught at work
    return tmp_path


def probe(command, table, runner):
    argv = command.argv(dataset=table, column="id", type="btree", runner=runner)
    script = Path(__file__).with_name("probe_ports.py")
    done = subprocess.run([PRIVATE_NETWORK, sys.executable, script, *argv], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert lance.dataset(table).version == 2
    return done.stdout.splitlines()


def test_a_default_run_opens_no_port(buildindex, table):
    assert probe(buildindex, table, "direct") == ["control: reached"]


def test_prism_cannot_be_reached_from_another_host(buildindex, table):
    control, *ports = probe(buildindex, table, "prism")
    assert control == "control: reached"
    assert "all addresses: refused" in ports and all(port.endswith("refused") for port in ports)
    assert_agrees(table, "id")
