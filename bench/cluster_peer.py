"""Builds beside lance-ray with two workers. Ray runs in a network namespace of its own."""

import sys
from pathlib import Path

from bench import embeddings, tables
from bench.harness import PLAIN_BLAS, ROOT, Bench, Contender, pylance
from bench.scalar import build

# lance-ray trains on no fewer.
FEWEST_VECTORS = 256 * 256

START_RAY = """
import ray, lance_ray
ray.init(num_cpus=2, include_dashboard=False, log_to_driver=False, _node_ip_address='127.0.0.1')
load = ray.remote(lambda: (__import__('lance_ray'), time.sleep(1)) and None)
ray.get([load.remote(), load.remote()])
"""

# lance-ray 0.5.0 cannot be imported beside pylance 15, so it gets the 14 that `make venv` installs.
RAY_ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONPATH": str(Path(sys.prefix, "releases", "14"))}

PRIVATE: list[str | Path] = [*PLAIN_BLAS, ROOT / "scripts" / "private-network.sh"]


def lance_ray(call: str) -> Contender:
    """Its "call alone" leaves out starting Ray and its workers. Its peak and CPU are the driver's only."""
    contender = pylance(f"lance_ray.{call}", START_RAY, env=RAY_ENVIRONMENT)
    return lambda table: [*PRIVATE, *contender(table)]


def run(bench: Bench) -> None:
    for title, column in [("random int64", tables.random_ints), ("UUID strings", tables.uuids)]:
        if bench.case(f"Beside lance-ray: BTREE, 20M {title}"):
            contenders = {
                "lancebeam": build("btree"),
                "lance-ray": lance_ray(
                    "create_scalar_index(sys.argv[1], column='key', index_type='BTREE', num_workers=2)"
                ),
            }
            bench.compare(tables.keys(bench, column), contenders)

    if bench.case("Beside lance-ray: IVF_PQ, 1M x 128"):
        table = embeddings.synthetic_table(bench, max(bench.rows(1_000_000), FEWEST_VECTORS), 128)
        ours = build("ivf_pq", "--num_partitions", 256, "--num_sub_vectors", 16, column="v")
        call = (
            "create_index(sys.argv[1], 'v', 'IVF_PQ', num_workers=2, num_partitions=256, num_sub_vectors=16)"
        )
        bench.compare(table, {"lancebeam": ours, "lance-ray": lance_ray(call)})
