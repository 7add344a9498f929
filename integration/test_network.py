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
    tables.write(tmp_path / "t.lance", tables.rows(1000), 2)
    return tmp_path / "t.lance"


def probe(table, runner):
    argv = [PRIVATE_NETWORK, sys.executable, Path(__file__).with_name("probe_ports.py"), table, runner]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert lance.dataset(table).version == 2
    return done.stdout.splitlines()


def test_a_default_run_opens_no_port(table):
    assert probe(table, "direct") == ["control: reached"]


def test_prism_cannot_be_reached_from_another_host(table):
    control, *ports = probe(table, "prism")
    assert control == "control: reached"
    assert "all addresses: refused" in ports and all(port.endswith("refused") for port in ports)
    assert_agrees(table, "id")
