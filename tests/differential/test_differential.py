"""The device in use gives the answers that were recorded on a GPU."""

import pytest

from tests.client.harness import Kernel, on_gpu
from tests.differential import answers
from tests.differential.cell import evaluate
from tests.differential.families import FAMILIES
from tests.differential.operands import CASES, cases

CASES_SHOWN = 3
# In the other families, native code does nothing but call the interpreter's handlers.
NATIVE = ["integer", "bits", "compare", "single", "double", "half", "approximate", "memory"]
NATIVE += ["convert_integers", "convert_mixed", "convert_floats", "warp"]
RUNS = [(family, "interpreter") for family in FAMILIES] + [(family, "native") for family in NATIVE]


def disagreements(form, results, recorded):
    if isinstance(results, str):
        return [results]
    rows = zip(cases(form.inputs), results, recorded, strict=True)
    wrong = [row for row in rows if not form.agrees(*row)]
    shown = [form.describe(*row) for row in list(dict.fromkeys(wrong))[:CASES_SHOWN]]
    return shown and [f"{len(wrong)} of {CASES} cases", *shown]


@pytest.mark.parametrize(("family", "tier"), RUNS)
def test_instructions_give_the_gpus_answers(family, tier, tmp_path):
    if tier == "native" and on_gpu():
        pytest.skip("is about the CPU device")
    device, recorded = answers.load()
    missing = [form.name for form in FAMILIES[family] if answers.key(form) not in recorded]
    assert not missing, "on a GPU, run python -m tests.differential.answers"
    failures = []
    with Kernel(
        tmp_path, {"ICUDA_CACHE_DIR": tmp_path / "cache", "ICUDA_CPU_TIER": tier}
    ) as kernel:
        for form, results in evaluate(kernel, FAMILIES[family]):
            if lines := disagreements(form, results, recorded[answers.key(form)]):
                failures.append(f"{form.name}: " + "\n    ".join(lines))
    if failures:
        heading = f"{len(failures)} of {len(FAMILIES[family])} forms differ from {device}"
        pytest.fail("\n".join([heading, *failures]), pytrace=False)
