"""The peer that builds a whole program with nvcc, and runs it."""

import functools
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tests.client.harness import ROOT, on_gpu


def _output(*argv):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def toolkit():
    return Path(_output(ROOT / ".ci/find-toolkit").strip())


def architecture():
    if not on_gpu():
        return "sm_80"
    capability = _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    return "sm_" + capability.split()[0].replace(".", "")


@functools.cache
def _command():
    """Names the architecture: `native` would charge each build for starting the driver."""
    root = toolkit()
    # In NVIDIA's wheels the libraries are not where nvcc looks.
    return [root / "bin/nvcc", f"-arch={architecture()}", f"-L{root}/lib"]


def tool(name):
    """Its path, or None: NVIDIA's compiler wheels come without the toolkit's other tools."""
    return shutil.which(name, path=toolkit() / "bin") or shutil.which(name)


def sanitizer():
    return tool("compute-sanitizer")


def program(definitions, statements):
    """The text of a program whose main is these statements."""
    main = f"int main(int argc, char **argv) {{\n{statements}\n}}"
    return f"#include <stdio.h>\n{definitions}\n{main}\n"


def build(folder, definitions, statements, flags=()):
    """Returns the path of the program."""
    return build_text(folder, program(definitions, statements), flags)


def build_text(folder, text, flags=()):
    """Returns the path of the program."""
    source, binary = folder / "peer.cu", folder / "peer"
    source.write_text(text)
    _output(*_command(), *flags, source, "-o", binary)
    return binary


def run(*argv):
    """Returns its stdout."""
    return _output(*argv)


def label():
    """What seconds_to_print times."""
    return "nvcc, build and run" if on_gpu() else "nvcc, build alone"


@functools.cache
def _warm():
    """A first build reads the tools from the disk."""
    with tempfile.TemporaryDirectory(prefix="icuda-bench-") as folder:
        build(Path(folder), "__global__ void nothing() {}", "")


def seconds_to_print(value, folder, text):
    """To build the program and, if there is a GPU, to run it."""
    _warm()
    start = time.perf_counter()
    binary = build_text(folder, text)
    if on_gpu():
        printed = run(binary)
        assert str(value) in printed.splitlines(), f"wanted {value}, got {printed!r}"
    return time.perf_counter() - start
