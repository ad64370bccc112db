"""NVIDIA's libraries give the answers that an H100 gave with CUDA 13.0.

Each program in tests/libraries/ prints lines of "call => status values". To record them, on a GPU:

    nvcc blas.cu -lcublas -lcublasLt -lcusolver -lcufft -lcurand && ./a.out | grep ' => ' >blas.txt
"""

import math
import subprocess

import pytest
import toolkit
from harness import BINARY, ROOT

FOLDER = ROOT / "tests/libraries"
HEADERS = {
    "blas": "cublas_v2.h",
    "lt": "cublasLt.h",
    "solver": "cusolverDn.h",
    "fft": "cufft.h",
    "rand": "curand.h",
}
LONGEST_FLOAT = len("-1.234567e-05")


def answers(text):
    return [line.rsplit(" => ", 1) for line in text.splitlines() if " => " in line]


def agree(got, recorded):
    if got == recorded or (got.isdigit() and recorded.isdigit()):
        return got == recorded
    tolerance = 1e-11 if len(recorded) > LONGEST_FLOAT else 5e-5
    return math.isclose(float(got), float(recorded), rel_tol=tolerance, abs_tol=tolerance)


@pytest.mark.parametrize("name", HEADERS)
def test_a_library_agrees_with_the_gpu(name):
    if not toolkit.has_header(HEADERS[name]):
        pytest.skip(f"the toolkit has no {HEADERS[name]}")
    command = [BINARY, "run", FOLDER / f"{name}.cu"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    recorded = answers((FOLDER / f"{name}.txt").read_text())
    for (call, values), (_, wanted) in zip(answers(process.stdout), recorded, strict=True):
        pairs = zip(values.split(), wanted.split(), strict=True)
        assert all(agree(*pair) for pair in pairs), f"{call}\ngave {values}\nnot  {wanted}"
