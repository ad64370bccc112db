"""Hatchling's build hook: a wheel holds what `make install` puts under a prefix.

With PORTABLE=1, as `make wheel` sets it, that includes the libraries that the programs need.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Headers(NamedTuple):
    requirements: list[str]
    folders: str  # A pattern, from site-packages.


# NVIDIA's wheels with the headers of each major version. Only icuda itself needs NVRTC's, and it is
# built with the machine's toolkit or else with the newest.
HEADERS = {
    "12": Headers(
        ["nvidia-cuda-runtime-cu12==12.9.*", "nvidia-cuda-nvcc-cu12==12.9.*"],
        "nvidia/cuda_*/include",
    ),
    "13": Headers(
        ["nvidia-cuda-runtime==13.0.*", "nvidia-cuda-crt==13.0.*", "nvidia-cuda-nvrtc==13.0.*"],
        "nvidia/cu13/include",
    ),
}


def include_setting(major: str) -> str:
    folders = (path for site in sys.path for path in Path(site).glob(HEADERS[major].folders))
    return f"CUDA{major}_INCLUDES={' '.join(map(str, folders))}"


class MakeInstall(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        self.run("package/check-needs")  # Before anything large is fetched.
        return [name for major in self.majors_to_fetch() for name in HEADERS[major].requirements]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.stage = tempfile.TemporaryDirectory()
        prefix = Path(self.stage.name)
        includes = map(include_setting, self.majors_to_fetch())
        self.run("make", "install", "DESTDIR=", f"PREFIX={prefix}", *includes)

        build_data["shared_scripts"] = {str(prefix / "bin/icuda"): "icuda"}
        build_data["shared_data"] = {
            str(path): str(path.relative_to(prefix))
            for path in prefix.rglob("*")
            if path.is_file() and path.parent != prefix / "bin"
        }
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.stage.cleanup()

    def run(self, *command: str) -> None:
        if subprocess.run(command, cwd=self.root).returncode:
            sys.exit("icuda could not be built: the reason is above.")

    def has_toolkit(self, *major: str) -> bool:
        return bool(subprocess.check_output([".ci/find-toolkit", *major], cwd=self.root))

    def majors_to_fetch(self) -> list[str]:
        """A build that will use this machine's toolkit needs no worker for another."""
        if os.environ.get("PORTABLE") != "1" and self.has_toolkit():
            return []
        return [major for major in HEADERS if not self.has_toolkit(major)]
