"""Builds an index, holds the job at its first part, and tries each listening port from a second host.

Both hosts are network namespaces made for this, so run it under scripts/private-network.sh.

Usage: probe_ports.py TABLE RUNNER
"""

import socket
import subprocess
import sys
from pathlib import Path

from commands import Command
from gate import Gate, is_checkpoint

HERE, THERE = "192.0.2.1", "192.0.2.2"
CONNECT = "import socket, sys; sys.exit(socket.socket().connect_ex((sys.argv[1], int(sys.argv[2]))) != 0)"


def listening():
    for table in Path("/proc/net").glob("tcp*"):
        for line in table.read_text().splitlines()[1:]:
            _, local, _, state, *_ = line.split()
            if state == "0A":
                address, port = local.split(":")
                yield "loopback" if int(address, 16) else "all addresses", int(port, 16)


def main():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    holder = ["unshare", "--net", "sh", "-c", "echo ready; read _"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        there = ["nsenter", f"--net=/proc/{other.pid}/ns/net"]
        subprocess.run(f"ip link add near type veth peer name far netns {other.pid}".split(), check=True)
        for prefix, link, address in [([], "near", HERE), (there, "far", THERE)]:
            subprocess.run([*prefix, "ip", "address", "add", f"{address}/30", "dev", link], check=True)
            subprocess.run([*prefix, "ip", "link", "set", link, "up"], check=True)

        def attempt(port):
            failed = subprocess.run(
                [*there, sys.executable, "-c", CONNECT, HERE, str(port)], timeout=20
            ).returncode
            return "refused" if failed else "reached"

        with socket.create_server(("", 0)) as control:
            print("control:", attempt(control.getsockname()[1]))

        table = Path(sys.argv[1])
        with Gate(table.parent, is_checkpoint) as gate:
            flags = gate.flags(dataset=table, column="id", type="btree", runner=sys.argv[2])
            with gate.holding(Command("buildindex").argv(**flags)) as job:
                for scope, port in listening():
                    if port != gate.server_port:
                        print(f"{scope}:", attempt(port))
                gate.open()
                sys.stderr.write(job.communicate()[1])
        sys.exit(job.returncode)


main()
