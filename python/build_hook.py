"""Builds the binary into a wheel. scripts/dist.sh has one already, in the folder LANCEBEAM_BUILT."""

import os
import subprocess
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# A static binary needs no C library, so one wheel serves glibc and musl. Go 1.26 needs macOS 12.
TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}


class BinaryHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        self.run("sh", "scripts/need.sh", "go")
        platform = "/".join(self.run("go", "env", "GOOS", "GOARCH").split())
        if platform not in TAGS:
            raise SystemExit(f"lancebeam is built for {', '.join(TAGS)}, and not for {platform}")
        if version == "editable":
            self.run("make", "build")  # whose binary the package links to
            return
        built = os.environ.get("LANCEBEAM_BUILT")
        if not built:
            built = self.scratch.name
            self.run("sh", "scripts/binary.sh", built)
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{TAGS[platform]}"
        build_data["force_include"][f"{built}/lancebeam"] = "lancebeam/lancebeam"
        build_data["force_include"][f"{built}/licenses"] = "lancebeam/licenses"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def run(self, *argv: str) -> str:
        done = subprocess.run(argv, cwd=self.root, stdout=subprocess.PIPE, text=True)
        if done.returncode != 0:
            raise SystemExit(done.returncode)  # it has said why, and a traceback would bury that
        return done.stdout
