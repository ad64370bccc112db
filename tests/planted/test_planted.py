"""Each planted bug is reported at its line, and the programs without one raise no alarm."""

import pytest

from tests.client.harness import Kernel
from tests.planted.mutator import plant
from tests.planted.programs import PROGRAMS
from tests.planted.verdicts import false_alarm, missed


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """The CPU device's own test of each address would hide what a check misses."""
    folder = tmp_path_factory.mktemp("planted")
    with Kernel(folder, {"ICUDA_CACHE_DIR": folder / "cache", "ICUDA_CPU_BOUNDS": "off"}) as kernel:
        yield kernel


@pytest.mark.parametrize("bug", plant(), ids=lambda bug: bug.program.name)
def test_a_planted_bug_is_reported_at_its_line(kernel, bug):
    if complaint := missed(kernel, bug):
        pytest.fail(f"{complaint}\n{bug.program.source}", pytrace=False)


@pytest.mark.parametrize("full", [False, True], ids=["default", "full"])
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_a_correct_program_raises_no_alarm(kernel, program, full):
    if complaint := false_alarm(kernel, program, full):
        pytest.fail(complaint, pytrace=False)
