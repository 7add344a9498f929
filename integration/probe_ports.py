"""Runs a command, freezes it once its job has begun, and tries each listening port from a second host.

Both hosts are network namespaces made for this, so run it under scripts/private-network.sh.
"""

import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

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

        table = Path(sys.argv[sys.argv.index("--dataset") + 1])
        with subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL) as job:
            while not any(table.glob("_lancebeam/*/files")):
                assert job.poll() is None, "the job ended before it could be frozen"
                time.sleep(0.001)
            job.send_signal(signal.SIGSTOP)
            try:
                for scope, port in listening():
                    print(f"{scope}:", attempt(port))
            finally:
                job.send_signal(signal.SIGCONT)
        sys.exit(job.returncode)


main()
