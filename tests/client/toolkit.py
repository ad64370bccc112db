"""The CUDA toolkit that the kernels under test find."""

import functools
import re
import subprocess
from pathlib import Path

from harness import BINARY


@functools.cache
def _pieces():
    report = subprocess.run([BINARY, "doctor"], capture_output=True, text=True).stdout
    return dict(re.findall(r"^ok +(\S+) +(.*)$", report, re.MULTILINE))


def release():
    """(12, 9) for CUDA 12.9."""
    return parse_release(_pieces()["toolkit"].removeprefix("CUDA "))


def parse_release(text):
    return tuple(map(int, text.split(".")))


def has_nvcc():
    return "nvcc" in _pieces()


def has_header(name):
    folder = Path(_pieces()["headers"])
    return (folder / name).exists() or (folder / "nvtx3" / name).exists()
