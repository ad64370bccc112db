"""The CPU device gives the answers that the programs in probes/ gave on an H100."""

import re

import numpy as np
import pytest

from tests.client.harness import Kernel
from tests.differential import recorder

# The answers that are not held to the bit: a pattern of their names, their type, and the bound.
INEXACT = (
    (r"mma.*\.f64", "f8", 0),  # Which of several NaNs lends its payload is left open.
    (r" s8x.* filter=1 read=1", "f4", 1.01 / 32767),
    # A level or a weight may be one 256th out, and texels are up to 4 apart.
    (r"fetch=2.* levels=4\.1", "f4", 4 / 256),
    (r"3D.* filter=1.* levels=4\.1", "f4", 4 / 256),
)


def agree(name, ours, theirs):
    for pattern, kind, bound in INEXACT:
        if re.search(pattern, name) and len(ours) == len(theirs):
            numbers = np.frombuffer(ours, kind), np.frombuffer(theirs, kind)
            with np.errstate(invalid="ignore"):
                return np.allclose(*numbers, rtol=0, atol=bound, equal_nan=True)
    return ours == theirs


@pytest.mark.parametrize("name", recorder.NAMES)
def test_a_probe_gives_the_gpus_answers(name, tmp_path):
    source = recorder.prepare(name, tmp_path)
    with Kernel(tmp_path, {"ICUDA_DEVICE": "cpu", "ICUDA_CACHE_DIR": tmp_path / "cache"}) as kernel:
        kernel.ok("%flags -arch=sm_90")
        kernel.ok("%check off")
        kernel.ok(source)
    ours, theirs = recorder.parse((tmp_path / "answers.bin").read_bytes()), recorder.recorded(name)
    assert list(ours) == list(theirs), "on a GPU, run python -m tests.differential.recorder"
    assert [key for key in theirs if not agree(key, ours[key], theirs[key])] == []
