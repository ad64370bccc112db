"""Each case of tests/cases/, in a kernel of its own."""

import ast
import base64
import re
import shutil
from dataclasses import replace

import pytest
import toolkit
from cases import read_cases
from harness import ROOT, on_gpu


def timed_launches(result, kernel):
    rows = result.metadata.get("launches", [])
    return sum(row["count"] for row in rows if row["kernel"] == kernel and row["median_us"] > 0)


def has_launches(result, argument):
    kernel, count = argument.rsplit(" ", 1)
    return timed_launches(result, kernel) == int(count)


def has_png(result, _argument):
    images = (display["data"].get("image/png", "") for display in result.displays)
    return any(base64.b64decode(image).startswith(b"\x89PNG") for image in images)


SCENE_VERBS = {"file", "input", "interrupt", "cell"}
JUDGES = {
    "ok": lambda result, _argument: result.status == "ok",
    "error": lambda result, ename: result.ename == ename,
    "line": lambda result, line: line in result.stdout.splitlines(),
    "has": lambda result, text: text in result.text,
    "lacks": lambda result, text: text not in result.text,
    "meta": lambda result, key: bool(result.metadata.get(key)),
    "launches": has_launches,
    "png": has_png,
}


def play(kernel, cell):
    for argument in cell.arguments("file"):
        name, literal = argument.split(" ", 1)
        (kernel.cwd / name).write_bytes(ast.literal_eval(literal))
    for cell_id in cell.arguments("cell"):
        return kernel.run_in(cell_id, cell.code)
    delay = next(map(float, cell.arguments("interrupt")), None)
    return kernel.run(cell.code, inputs=cell.arguments("input"), interrupt_after=delay)


def unmet_rules(cell, result):
    rules = [rule for rule in cell.rules if rule[0] not in SCENE_VERBS]
    if not cell.arguments("error"):
        rules.append(("ok", ""))
    return {f"{verb} {argument}" for verb, argument in rules if not JUDGES[verb](result, argument)}


LIBRARY_HEADER = re.compile(
    r"#include <((?:cublas|cusolver|cufft|cusparse|curand|nvtx|nvTools)[^>]*)>"
)


def missing_header(case):
    """The compiler wheels that set-up installs have none of the libraries' headers."""
    headers = LIBRARY_HEADER.findall("".join(cell.code for cell in case.cells))
    return next((header for header in headers if not toolkit.has_header(header)), None)


def excludes_toolkit(tag):
    word, _, release = tag.partition(" ")
    if word not in ("since", "before"):
        return False
    return (toolkit.release() >= toolkit.parse_release(release)) != (word == "since")


def marks(case):
    if header := missing_header(case):
        return [pytest.mark.skip(reason=f"the toolkit has no {header}")]
    if tag := next(filter(excludes_toolkit, case.tags), None):
        return [pytest.mark.skip(reason=f"holds only {tag.replace(' ', ' CUDA ')}")]
    if "nvcc" in case.tags and not toolkit.has_nvcc():
        return [pytest.mark.skip(reason="the toolkit has no nvcc")]
    if "cmake" in case.tags and not shutil.which("cmake"):
        return [pytest.mark.skip(reason="needs CMake")]
    if "gpu" in case.tags:
        return [pytest.mark.needs_gpu]
    if "cpu" in case.tags:
        return [pytest.mark.skipif(on_gpu(), reason="is about the CPU device")]
    return []


CASES = [
    pytest.param(case, id=f"{path.stem}: {case.name}", marks=marks(case))
    for path in sorted(ROOT.glob("tests/cases/*.cases"))
    for case in read_cases(path)
]
# The CPU device's own test of each address would hide what a check misses.
CASES += [
    pytest.param(
        replace(case, tags=[*case.tags, "ICUDA_CPU_BOUNDS=off"]),
        id=f"{name}, by the checks alone: {case.name}",
        marks=[*marks(case), pytest.mark.skipif(on_gpu(), reason="is about the CPU device")],
    )
    for name in ("bounds", "checks")
    for case in read_cases(ROOT / f"tests/cases/{name}.cases")
    if "gpu" not in case.tags
]


@pytest.mark.parametrize("case", CASES)
def test_case(start_kernel, case):
    kernel = start_kernel(env=case.env)
    for number, cell in enumerate(case.cells, 1):
        result = play(kernel, cell)
        if unmet := unmet_rules(cell, result):
            pytest.fail(
                f"In[{number}] wanted: {'; '.join(sorted(unmet))}\n{cell.code}\n"
                f"It gave {result.ename or result.status}:\n{result.text}",
                pytrace=False,
            )
