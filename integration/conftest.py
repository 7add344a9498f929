"""Fixtures for the tests that run the commands and let stock Lance judge."""

import os
import subprocess
import sys

import pytest
from commands import ROOT, Command

# No test may ask a cloud metadata service for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def buildindex():
    return Command("buildindex")


@pytest.fixture(scope="session")
def plansplits():
    return Command("plansplits")


@pytest.fixture(scope="session")
def mergecolumns():
    return Command("mergecolumns")
