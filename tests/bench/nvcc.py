"""The peer that builds a whole program with nvcc, and runs it."""

import functools
import subprocess
from pathlib import Path

from tests.client.harness import ROOT


def _output(*argv):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def _command():
    """Names the architecture: `native` would charge each build for starting the driver."""
    toolkit = Path(_output(ROOT / ".ci/find-toolkit").strip())
    capability = _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    architecture = "sm_" + capability.split()[0].replace(".", "")
    # In NVIDIA's wheels the libraries are not where nvcc looks.
    return [toolkit / "bin/nvcc", f"-arch={architecture}", f"-L{toolkit}/lib"]


def build(folder, definitions, statements):
    """Returns the path of a program whose main is these statements."""
    source, program = folder / "peer.cu", folder / "peer"
    source.write_text(f"#include <stdio.h>\n{definitions}\nint main() {{\n{statements}\n}}\n")
    _output(*_command(), source, "-o", program)
    return program


def run(program):
    """Returns its stdout."""
    return _output(program)
