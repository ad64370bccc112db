"""Whole programs whose answers were recorded on a GPU, where nvcc alone built them.

To record them again, on an H100 or H200: python -m tests.differential.recorder
"""

import io
import lzma
import subprocess
import tempfile
from pathlib import Path

from tests.differential import matrix_probe

FOLDER = Path(__file__).with_name("probes")
NAMES = "matrix", "textures", "statuses"


def prepare(name, folder):
    """Puts what the probe reads into `folder`, and returns its source."""
    if name == "matrix":
        source, operands = matrix_probe.program()
        (folder / "operands.bin").write_bytes(operands)
    else:
        source = (FOLDER / f"{name}.cu").read_text()
    return source.replace('#include "common.h"\n', (FOLDER / "common.h").read_text())


def parse(data):
    """The bytes of each answer, by name."""
    stream, answers = io.BytesIO(data), {}
    while line := stream.readline():
        size, name = line.decode().rstrip().split(" ", 1)
        answers[name] = stream.read(int(size))
    return answers


def recorded(name):
    return parse(lzma.decompress((FOLDER / f"{name}.xz").read_bytes()))


def main():
    for name in NAMES:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "probe.cu").write_text(prepare(name, folder))
            subprocess.run(
                ["nvcc", "-w", "-arch=sm_90", "--run", "probe.cu"], cwd=folder, check=True
            )
            answers = (folder / "answers.bin").read_bytes()
        (FOLDER / f"{name}.xz").write_bytes(lzma.compress(answers))


if __name__ == "__main__":
    main()
