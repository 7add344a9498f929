"""Real Flink and Spark. They open ports on every interface, so `make test-runners` isolates them."""

import socket

import pytest
from catalogs import TOKEN
from engines import job_server

PORTS = {"flink": 8099, "spark": 8199}

FLINK_CONFIG = """\
restart-strategy.type: fixed-delay
restart-strategy.fixed-delay.attempts: 1
restart-strategy.fixed-delay.delay: 1s
"""


@pytest.fixture(scope="session", autouse=True)
def private_network():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these tests with `make test-runners`"


@pytest.fixture(scope="session", autouse=True)
def credentials(private_network, s3):
    """Workers get theirs from the environment, as users' do."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in s3.items():
            patch.setenv(name.upper() if name.startswith("aws") else f"AWS_{name.upper()}", value)
        patch.setenv("LANCEBEAM_NAMESPACE_HEADERS", f"Authorization: {TOKEN}")
        yield


@pytest.fixture(scope="session", params=PORTS)
def engine(request, credentials, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp(request.param)
    (folder / "flink-conf.yaml").write_text(FLINK_CONFIG)
    where = f"--flink-conf-dir={folder}" if name == "flink" else "--spark-master-url=local[2,2]"
    with job_server(name, PORTS[name], folder, where) as engine:
        yield engine
