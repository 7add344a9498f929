"""Linux namespaces that stand in for Kubernetes pods."""

import contextlib
import subprocess
from pathlib import Path

from commands import ROOT
from engines import listens, wait_until

BOOT = (ROOT / ".tools" / "beam" / "boot").resolve()
POOL_PORT = 50000  # which the boot program fixes
# One worker to a pool: two would download the binary to the same file.
EXTERNAL = {
    "environment_type": "EXTERNAL",
    "environment_config": f"localhost:{POOL_PORT}",
    "runner_option": [],
}


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


class Network(contextlib.ExitStack):
    """A bridge with a /24 that leads nowhere else. The test's own address on it is `host`."""

    def __init__(self, name, prefix):
        super().__init__()
        self.name, self.prefix, self.host, self.members = name, prefix, f"{prefix}.1", []
        # A bridge would otherwise change its address when a link is cut.
        ip(f"link add name {name} address 02:00:00:00:00:01 up type bridge")
        self.callback(ip, f"link delete dev {name}")
        ip(f"address add {self.host}/24 dev {name}")

    def join(self, pod):
        self.members.append(pod)
        ip(f"link add name {self.name}-{pod.name} up type veth peer name {self.name} netns {pod.pid}")
        pod.run("ip", "address", "add", f"{self.address(pod)}/24", "dev", self.name)
        pod.run("ip", "link", "set", "dev", self.name, "up")
        self.connect(pod)

    def address(self, pod):
        return f"{self.prefix}.{2 + self.members.index(pod)}"

    def connect(self, pod):
        ip(f"link set dev {self.name}-{pod.name} master {self.name}")

    def cut(self, pod):
        """Drops the pod's packets, and tells neither end."""
        ip(f"link set dev {self.name}-{pod.name} nomaster")


class Pod(contextlib.ExitStack):
    """Has its own host name, processes and /tmp, where it sees only `volumes`. Its processes end with it."""

    def __init__(self, folder, volumes=(), own_network=False):
        super().__init__()
        self.name, self.folder, self.tmp = folder.name, folder, folder / "tmp"
        self.tmp.mkdir(parents=True)
        self.namespaces = ["--mount", "--uts", "--pid"] + ["--net"] * own_network
        argv = ["unshare", *self.namespaces, "--kill-child", "--mount-proc", "sh", "-c", "echo; read _"]
        first = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.callback(first.communicate)
        assert first.stdout.readline()
        self.pid = int(Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text())
        self.run("sh", "-c", f"echo {self.name} >/proc/sys/kernel/hostname && ip link set lo up")
        (folder / "hosts").write_text(f"127.0.0.1 localhost {self.name}\n")
        self.run("mount", "--bind", folder / "hosts", "/etc/hosts")
        for volume in [BOOT.parent, *volumes]:
            if volume.is_relative_to("/tmp"):
                self.run("mount", "--mkdir", "--bind", volume, self.tmp / volume.relative_to("/tmp"))
        self.run("mount", "--rbind", self.tmp, "/tmp")

    def inside(self, *argv):
        return [
            "nsenter",
            f"--target={self.pid}",
            *self.namespaces,
            "env",
            "--chdir=/tmp",
            "TMPDIR=/tmp",
            *argv,
        ]

    def run(self, *argv):
        return subprocess.run(self.inside(*argv), check=True, stdout=subprocess.PIPE, text=True).stdout

    def start(self, name, *argv):
        """Returns the process and its log."""
        log = self.folder / f"{name}.log"
        with log.open("w") as file:
            return subprocess.Popen(
                self.inside(*argv), stdin=subprocess.DEVNULL, stdout=file, stderr=file
            ), log

    def start_worker_pool(self, address="127.0.0.1"):
        pool = self.start("pool", BOOT, "--worker_pool")
        wait_until(lambda: listens(POOL_PORT, address), *pool)
        return pool

    def command_lines(self):
        return self.run("sh", "-c", "cat /proc/[0-9]*/cmdline 2>/dev/null; true")
