"""The wait in JupyterLab from Shift-Enter, half a second after an edit, to the output."""

import contextlib
import importlib.util
import subprocess
import sys
import time
from functools import partial

from tests.bench import sample
from tests.bench.race import new_number, race
from tests.bench.table import Row, faster
from tests.client.harness import ROOT

TITLE = "an edit to its result, in JupyterLab"
NEEDS_GPU = False
ROUNDS, KEY_MS, THOUGHT_S = 7, 80, 0.5
WITH, WITHOUT = "the extension", "no extension"

# The edit is the number at the end of the kernel's last line.
MATHS = """__global__ void scale(int n, float a, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float wave = cosf(a * i) * powf(1 + i, 1 / a);
    if (i < n) y[i] = (i < n - 1 ? wave : a * i) + 0;
}"""
RANDOM = """#include <curand_kernel.h>
__global__ void scale(int n, float a, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    curandStatePhilox4_32_10_t state;
    curand_init(1, i, 0, &state);
    if (i < n) y[i] = (i < n - 1 ? curand_normal(&state) : a * i) + 0;
}"""
KERNELS = {
    "in JupyterLab, a one-line kernel edited": sample.definition(0).strip(),
    "in JupyterLab, a kernel with cosf and powf": MATHS,
    "in JupyterLab, a kernel with cuRAND": RANDOM,
}
# Both ends are by the page's clock, so that the browser's driver adds nothing.
START_CLOCK = """answer => {
    const cell = jupyterapp.shell.currentWidget.content.activeCell;
    let start;
    addEventListener("keydown", key => start = key.timeStamp, {capture: true});
    window.seconds = new Promise(resolve => new MutationObserver((changes, observer) => {
        if (cell.outputArea.node.textContent.includes(answer)) {
            observer.disconnect();
            resolve((performance.now() - start) / 1000);
        }
    }).observe(cell.outputArea.node, {childList: true, characterData: true, subtree: true}));
}"""
SELECT_NUMBER = """cell => {
    const notebook = jupyterapp.shell.currentWidget.content;
    notebook.activeCellIndex = cell;
    notebook.mode = "edit";
    const view = notebook.activeCell.editor.editor;
    const {index, 0: number} = /\\d+(?=;\\n})/.exec(view.state.doc.toString());
    view.dispatch({selection: {anchor: index, head: index + number.length}});
    view.focus();
}"""


def edit_and_run(page, cell):
    number = new_number()
    page.evaluate(SELECT_NUMBER, cell)
    page.evaluate(START_CLOCK, str(sample.answer(number)))
    page.keyboard.type(str(number)[:-1], delay=KEY_MS)
    page.keyboard.type(str(number)[-1])
    time.sleep(THOUGHT_S)
    page.keyboard.press("Shift+Enter")
    return page.wait_for_function("() => window.seconds").json_value()


@contextlib.contextmanager
def open_notebook(browser, folder, has_extension):
    from lab import Lab, expect, run
    from servers import jupyter_environment, lab_server, write_notebook

    folder.mkdir()
    env = jupyter_environment(folder)
    if not has_extension:
        disable = ["-m", "jupyterlab.labextensions", "disable", "--level=user", "icuda"]
        subprocess.run([sys.executable, *disable], env=env, check=True, capture_output=True)
    sources = [kernel + sample.launch() for kernel in KERNELS.values()]
    # Shift-Enter moves on to the empty cell after each, which is no draft.
    cells = [sample.ALLOCATE + "n", *(cell for source in sources for cell in (source, ""))]
    with lab_server(folder, env) as server, contextlib.closing(Lab(browser, server)) as lab:
        first = lab.open_notebook(write_notebook(folder / "edits.ipynb", *cells)).first
        expect(run(first)).to_contain_text("1000")
        assert lab.page.evaluate("jupyterapp.hasPlugin('icuda:drafts')") == has_extension
        yield lab.page


def find_browser():
    if not all(map(importlib.util.find_spec, ("jupyterlab", "playwright"))):
        return None
    sys.path.append(str(ROOT / "tests/client"))  # Its modules import each other by plain names.
    return importlib.import_module("lab").find_browser()


def measure(folder):
    if not find_browser():
        yield Row(TITLE, verdict="skipped: needs Chromium, Playwright and JupyterLab")
        return
    with (
        importlib.import_module("lab").chromium() as browser,
        open_notebook(browser, folder / "with", True) as drafting,
        open_notebook(browser, folder / "without", False) as plain,
    ):
        for place, what in enumerate(KERNELS):
            pages = {WITH: drafting, WITHOUT: plain}
            edits = {name: partial(edit_and_run, pages[name], 1 + 2 * place) for name in pages}
            seconds = race(edits, ROUNDS)
            yield faster(what, seconds[WITH], WITHOUT, seconds[WITHOUT])
