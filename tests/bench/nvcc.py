"""The peer that builds a whole program with nvcc, and runs it."""

import functools
import shutil
import subprocess
from pathlib import Path

from tests.client.harness import ROOT


def _output(*argv):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def _toolkit():
    return Path(_output(ROOT / ".ci/find-toolkit").strip())


@functools.cache
def _command():
    """Names the architecture: `native` would charge each build for starting the driver."""
    toolkit = _toolkit()
    capability = _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    architecture = "sm_" + capability.split()[0].replace(".", "")
    # In NVIDIA's wheels the libraries are not where nvcc looks.
    return [toolkit / "bin/nvcc", f"-arch={architecture}", f"-L{toolkit}/lib"]


def tool(name):
    """Its path, or None: NVIDIA's compiler wheels come without the toolkit's other tools."""
    return shutil.which(name, path=_toolkit() / "bin") or shutil.which(name)


def sanitizer():
    return tool("compute-sanitizer")


def build(folder, definitions, statements, flags=()):
    """Returns the path of a program whose main is these statements."""
    main = f"int main(int argc, char **argv) {{\n{statements}\n}}"
    return build_text(folder, f"#include <stdio.h>\n{definitions}\n{main}\n", flags)


def build_text(folder, text, flags=()):
    """Returns the path of the program."""
    source, program = folder / "peer.cu", folder / "peer"
    source.write_text(text)
    _output(*_command(), *flags, source, "-o", program)
    return program


def run(*argv):
    """Returns its stdout."""
    return _output(*argv)
