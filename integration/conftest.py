"""Fixtures for the tests that run the commands and let stock Lance judge."""

import os
import subprocess
import sys

import pytest
from commands import ROOT, Command

# No test may ask a cloud metadata service for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# Only Linux has network namespaces.
collect_ignore = [] if sys.platform == "linux" else ["test_network.py"]


@pytest.fixture(scope="session")
def buildindex():
    return Command("buildindex")


@pytest.fixture(scope="session")
def plansplits():
    return Command("plansplits")


@pytest.fixture(scope="session")
def mergecolumns():
    return Command("mergecolumns")


@pytest.fixture(scope="session")
def compact():
    return Command("lancebeam", "compact")


@pytest.fixture(scope="session")
def cleanup():
    return Command("lancebeam", "cleanup")


@pytest.fixture(scope="session")
def maintain():
    return Command("lancebeam", "maintain")


@pytest.fixture(scope="session")
def load():
    return Command("lancebeam", "load")


@pytest.fixture(scope="session")
def status():
    return Command("lancebeam", "status")


@pytest.fixture(scope="session")
def s3():
    """Lance's storage options for an S3 server on loopback, whose one bucket is s3://tables."""
    argv = [sys.executable, ROOT / "internal" / "testutil" / "objectstore" / "s3server.py", "tables"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        yield {
            "aws_endpoint": server.stdout.readline().strip(),
            "allow_http": "true",
            "aws_region": "us-east-1",
            "aws_access_key_id": "dummy-id",
            "aws_secret_access_key": "dummy-secret",
        }
