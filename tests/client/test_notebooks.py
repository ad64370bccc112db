"""The notebooks that teach: the outputs that they store, and a fresh run of each by nbconvert.

A notebook checks its own numbers, with %compare and assert. To store new outputs, on a GPU:

    jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False notebooks/*
"""

import re
import subprocess
import sys

import nbformat
import pytest
import toolkit
from harness import COLOUR_CODE, ROOT, on_gpu

FOLDER = ROOT / "notebooks"
NAMES = sorted(path.stem for path in FOLDER.glob("*.ipynb"))
LIBRARIES, PYTORCH = "05-libraries", "07-pytorch-softmax"

# For each cell that fails on purpose: its error, and what the text around it says that it shows.
FAILURES = {
    "02-memory-errors-and-races": {
        "overrun": ("InvalidAccess", r"ripple writes pond\[120\]\[0\].*not applied"),
        "host-read": ("HostCrash", r"device pointer"),
        "skipped": ("BarrierError", r"__syncthreads"),
        "unwritten": ("UninitializedRead", r"totals\[\d\]"),
        "lost-updates": ("Mismatch", r"DataRace: .*atomicAdd.*counts and expected"),
    },
    PYTORCH: {"first": ("InvalidAccess", r"softmax reads x\[8192\]\[0\].*not applied")},
}
# The cells that warn on purpose.
WARNINGS = {
    "race": r"DataRace: .*held\[threadIdx\.x\] = .*thread",
    "rounded": r"table\[768:1000\] was never written",
    "nan": r"stores a NaN in shares.*inf / inf",
}
ANY_WARNING = "[Ww]arning|DataRace|UninitializedRead|BarrierError|with nvcc"


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", 4)


def code_cells(notebook):
    return {cell.id: cell for cell in notebook.cells if cell.cell_type == "code"}


def outputs(cell, *kinds):
    return [output for output in cell.outputs if output.output_type in kinds]


def shown(cell):
    """All the plain text of a cell's outputs."""
    parts = [output.text for output in outputs(cell, "stream")]
    parts += [line for output in outputs(cell, "error") for line in output.traceback]
    parts += [output.data["text/plain"] for output in cell.outputs if "data" in output]
    return COLOUR_CODE.sub("", "\n".join(parts))


def pictured(cells):
    return {
        name
        for name, cell in cells.items()
        if any("image/png" in output.get("data", {}) for output in cell.outputs)
    }


def facts(cell, key):
    """What the cell's last such output has under metadata.icuda.KEY."""
    parts = (output.get("metadata", {}).get("icuda", {}) for output in cell.outputs)
    return [part[key] for part in parts if key in part][-1]


def launch_counts(cell):
    return {(row["kernel"], row["device"]): row["count"] for row in facts(cell, "launches")}


def check_outcomes(name, cells):
    """Only the intended cells failed, each in its way, and every other comparison was made."""
    intended = FAILURES.get(name, {})
    for cell in cells.values():
        errors = [output.ename for output in outputs(cell, "error")]
        assert ("raises-exception" in cell.metadata.get("tags", [])) == (cell.id in intended)
        if cell.id in intended:
            ename, pattern = intended[cell.id]
            assert errors == [ename], shown(cell)
            assert re.search(pattern, shown(cell), re.DOTALL), shown(cell)
        else:
            assert errors == [], shown(cell)
            assert shown(cell).count(" agree: ") == cell.source.count("%compare "), shown(cell)
            warning = re.search(WARNINGS.get(cell.id, ANY_WARNING), shown(cell), re.DOTALL)
            assert bool(warning) == (cell.id in WARNINGS), shown(cell)


@pytest.fixture
def execute(tmp_path, jupyter_env):
    """Runs a notebook, checks its outcomes, and returns its code cells by id."""

    def run(name, edit=("", ""), **env):
        copy = tmp_path / f"{name}.ipynb"
        copy.write_text((FOLDER / copy.name).read_text().replace(*edit))
        command = [sys.executable, "-m", "nbconvert", "--execute", "--to", "notebook"]
        command += ["--output", "out", copy]
        process = subprocess.run(command, env=jupyter_env | env, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        cells = code_cells(nbformat.read(tmp_path / "out.ipynb", 4))
        check_outcomes(name, cells)
        return cells

    return run


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_is_valid_and_its_links_lead_somewhere(name):
    notebook = read(name)
    nbformat.validate(notebook)
    kernel = notebook.metadata.kernelspec.name, notebook.metadata.language_info.pygments_lexer
    assert kernel == (("python3", "ipython3") if name == PYTORCH else ("icuda", "cuda"))
    text = "\n".join(cell.source for cell in notebook.cells)
    assert set(re.findall(r"(\d\d-[\w-]+)\.ipynb", text)) <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_stored_outputs_are_of_one_whole_run_on_a_gpu(name):
    cells = code_cells(read(name))
    assert [cell.execution_count for cell in cells.values()] == list(range(1, len(cells) + 1))
    check_outcomes(name, cells)
    text = "\n".join(map(shown, cells.values()))
    assert not re.search(r"(?<![\w.])/\w+/", text), "a path"
    assert "CPU device" not in text


def test_first_steps_gives_the_results_that_its_text_promises(execute):
    cells = execute("01-first-steps")
    assert launch_counts(cells["launch"]) == {("saxpy", 0): 1}
    assert "min 1, max 1999, mean 1000" in shown(cells["launch"])
    assert launch_counts(cells["loop"]) == {("saxpy", 0): 10}
    assert "y[999] = 11989\n" in shown(cells["loop"])
    assert "min 1, max 250000, mean 62750" in shown(cells["preview"])
    assert {"launch", "preview"} <= pictured(cells)


def test_each_mistake_is_found_and_mended(execute):
    cells = execute("02-memory-errors-and-races")
    assert "bounded" in pictured(cells)


def test_every_step_of_the_sum_and_the_product_is_right_and_timed(execute):
    cells = execute("03-reduction-and-matrix-product")
    sums = ("sum-atomic", "sum-tree", "sum-shuffle")
    for step in (*sums, "naive", "coalesced", "shared", "registers", "tuned"):
        assert " agree: " in shown(cells[step])
        assert facts(cells[step], "timeit")["median_us"] > 0
    for sweep, count in (("sum-tune", 6), ("tune", 8)):
        assert [variant["status"] for variant in facts(cells[sweep], "tune")] == ["ok"] * count


def test_heat_and_edges_are_right_and_drawn(execute):
    cells = execute("04-heat-and-images")
    assert launch_counts(cells["run"]) == {("diffuse", 0): 200}
    assert pictured(cells) == {"start", "run", "profile", "picture", "edges"}


def test_each_step_of_the_transpose_follows_the_last_one_s_advice(execute):
    cells = execute("08-transpose-by-profile")
    assert "out[x * n + y] touches 32 sectors" in shown(cells["naive"])
    assert "through a __shared__ tile" in shown(cells["swapped"])
    assert "pad tile to [32][33]" in shown(cells["tiled"])
    assert facts(cells["padded"], "advice") == []


def test_the_libraries_solve_and_filter(execute):
    for header in ("cublas_v2.h", "cusolverDn.h", "cufft.h"):
        if not toolkit.has_header(header):
            pytest.skip(f"the toolkit has no {header}")
    cells = execute(LIBRARIES, edit=("int n = 2048;", f"int n = {2048 if on_gpu() else 256};"))
    assert "R and 0 agree" in shown(cells["residual"])
    assert facts(cells["gemm"], "timeit")["median_us"] > 0
    assert pictured(cells) == {"solve", "residual", "signal", "transform", "filter"}


@pytest.mark.needs_gpu
def test_the_softmax_is_right_and_its_operator_agrees(execute, tmp_path):
    pytest.importorskip("torch")
    cells = execute(PYTORCH, TORCH_EXTENSIONS_DIR=str(tmp_path))
    assert facts(cells["time"], "timeit")["median_us"] > 0
    assert shown(cells["operator"]) == "True"


def test_the_parts_are_right_on_the_devices_that_there_are(execute):
    cells = execute("06-several-devices", ICUDA_CPU_DEVICES="1")
    counts = launch_counts(cells["exchange"])
    assert sum(counts.values()) == 400
    assert on_gpu() or len(counts) == 1


def test_four_devices_get_a_part_each(execute):
    cells = execute("06-several-devices", ICUDA_DEVICE="cpu", ICUDA_CPU_DEVICES="4")
    assert launch_counts(cells["pi"]) == {("integrate", device): 1 for device in range(4)}
    assert launch_counts(cells["exchange"]) == {("diffuse", device): 100 for device in range(4)}
