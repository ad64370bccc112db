"""The extension for JupyterLab and Notebook 7, in headless Chromium."""

import contextlib
import re

import pytest
from harness import ROOT
from lab import Lab, Notebook7, chromium, colour, find_browser, output, run
from playwright.sync_api import expect
from servers import PYTHON_SPEC, lab_server, write_notebook

pytestmark = pytest.mark.skipif(not find_browser(), reason="needs Chromium or Chrome")

FILL = """__global__ void fill(int *a) { a[threadIdx.x] = 7; } // blockIdx
%array int a[4]
int rest = 9
    %sizeof(vector<vector<vector<int>>>), no = "__shared__";
%timeit fill<<<1, 4>>>(a);"""
KINDS = {
    "keyword": ["__global__"],
    "builtin": ["threadIdx"],
    "magic": ["%array", "%timeit"],
    "launch": ["<<<", ">>>"],
}
SAY = '__global__ void say() {{ printf("said %d", {}); }}\nsay<<<1, 1>>>();'
# Notes what passes between the page and the current notebook's kernel.
LISTEN = """() => {
    window.comms = [];
    jupyterapp.shell.currentWidget.sessionContext.session.kernel.anyMessage.connect(
        (kernel, {msg, direction}) => msg.header.msg_type.startsWith("comm_") &&
            comms.push({direction, type: msg.header.msg_type, ...msg.content.data}));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, jupyter_env):
    with lab_server(tmp_path_factory.mktemp("editor"), jupyter_env) as running:
        yield running


@pytest.fixture(scope="module")
def windows(browser, server):
    """One of each kind, made at need and shared, since they are slow to load."""
    with contextlib.ExitStack() as stack:
        made = {}

        def window(kind):
            if kind not in made:
                made[kind] = stack.enter_context(contextlib.closing(kind(browser, server)))
            return made[kind]

        yield window


@pytest.fixture
def lab(windows, request):
    window, failures = windows(getattr(request, "param", Lab)), []

    def note(error):
        if "labextensions/icuda" in (error.stack or ""):
            failures.append(error.stack)

    window.page.on("pageerror", note)
    yield window
    window.close_tabs()
    window.page.remove_listener("pageerror", note)
    assert failures == []


@pytest.fixture
def open_notebook(lab, request):
    def open_one(*sources, name="", **options):
        path = lab.server.folder / (re.sub(r"\W", "", request.node.name) + f"{name}.ipynb")
        cells = lab.open_notebook(write_notebook(path, *sources, **options)).all()
        lab.page.evaluate(LISTEN)
        return cells

    return open_one


in_both = pytest.mark.parametrize("lab", [Lab, Notebook7], indirect=True)


def editor(cell):
    return cell.locator(".cm-content")


def underlines(cell):
    return cell.locator(".icuda-error")


def sent(lab, kind="comm_msg"):
    comms = lab.page.evaluate("comms")
    return [each for each in comms if (each["direction"], each["type"]) == ("send", kind)]


def await_answer(lab, code):
    lab.page.wait_for_function(
        """code => comms.some(draft => draft.code === code &&
            comms.some(answer => answer.errors && answer.version === draft.version))""",
        arg=code,
    )


def check_marks(cell, kinds):
    for kind, texts in kinds.items():
        expect(cell.locator(f".icuda-{kind}")).to_have_text(texts)


def check_typo_then_cure(lab, cell, head, number):
    editor(cell).fill(head + SAY.format("typo"))
    expect(underlines(cell)).to_have_text(["typo"])
    underlines(cell).hover()
    expect(lab.page.locator(".icuda-message")).to_contain_text('"typo" is undefined')

    editor(cell).fill(head + SAY.format(number))
    await_answer(lab, head + SAY.format(number))
    expect(underlines(cell)).to_have_count(0)
    expect(run(cell)).to_contain_text(f"said {number}")
    expect(output(cell)).to_contain_text("Compiled earlier")


@in_both
def test_a_cuda_cell_is_highlighted_underlined_and_compiled_ahead(lab, open_notebook):
    fill, cell = open_notebook(FILL, "")
    check_marks(fill, KINDS)
    assert colour(fill.locator(".icuda-builtin")) != colour(editor(fill))
    check_typo_then_cure(lab, cell, "", 7001 + isinstance(lab, Notebook7))
    model = "jupyterapp.shell.currentWidget.content.widgets[1].model.id"
    assert sent(lab)[-1]["cell_id"] == lab.page.evaluate(model)


@in_both
def test_so_is_an_icuda_cell_of_a_python_notebook_and_no_other(lab, open_notebook):
    load, fill, cell = open_notebook("", f"%%icuda\n{FILL}", "", spec=PYTHON_SPEC)
    check_marks(fill, KINDS | {"magic": ["%%icuda", *KINDS["magic"]]})
    comment = fill.locator("span", has_text=re.compile("^// blockIdx$"))
    expect(comment).to_have_css("font-style", "italic")  # Python would divide.

    editor(load).fill("threadIdx = 6 // 3\nprint(threadIdx)")
    expect(run(load)).to_contain_text("2")
    assert sent(lab, "comm_open") == [] and load.locator("[class^=icuda-]").count() == 0
    editor(fill).click()
    lab.page.wait_for_function("() => comms.some(each => each.type === 'comm_close')")
    expect(output(load)).to_have_text("2")

    editor(load).fill("%load_ext icuda\nn = 1\nprint('loaded')")
    expect(run(load)).to_contain_text("loaded")
    check_typo_then_cure(lab, cell, "%%icuda\n", 7003 + isinstance(lab, Notebook7))
    assert all(draft["code"].startswith("%%icuda") for draft in sent(lab))

    editor(fill).fill("a // blockIdx")
    expect(fill.locator("span", has_text=re.compile("^//$"))).to_be_visible()


def test_every_magic_of_the_manual_is_highlighted(open_notebook):
    headings = re.findall(r"^### (.*)", (ROOT / "docs/magics.md").read_text(), re.MULTILINE)
    names = re.findall(r"`(.*?)`", " ".join(headings))
    foreign = ["%%bash", "%%sh", "%%writefile"]
    names = [name for name in names if name not in foreign]
    cells = open_notebook("\n".join(names), *(f"{name} a\n%array threadIdx" for name in foreign))
    for cell, magics in zip(cells, [names, *([name] for name in foreign)], strict=True):
        check_marks(cell, {"magic": magics, "builtin": []})


def test_underlines_follow_edits_undo_and_the_active_cell(lab, open_notebook):
    cell, other = open_notebook("int a = 1;\n  #error <b>bold</b>  ", "int b = typo;")
    editor(cell).click()
    expect(underlines(cell)).to_have_text(["#error <b>bold</b>"])
    underlines(cell).hover()
    expect(lab.page.locator(".icuda-message")).to_contain_text("<b>bold</b>")

    editor(other).press("End")
    expect(underlines(other)).to_have_text(["typo"])
    expect(underlines(cell)).to_have_count(0)
    editor(other).fill("int b = 2;")
    expect(underlines(other)).to_have_count(0)
    editor(other).press("Control+z")
    expect(underlines(other)).to_have_text(["typo"])


def test_an_answer_to_an_older_text_is_not_shown(lab, open_notebook):
    (cell,) = open_notebook("")
    # The text is mended as the answer arrives, just before the extension hears it.
    lab.page.evaluate("""() => {
        const {sessionContext, content} = jupyterapp.shell.currentWidget;
        const text = content.activeCell.model.sharedModel;
        sessionContext.session.kernel.anyMessage.connect((kernel, {msg}) => {
            if (msg.content.data?.errors?.length) {
                text.setSource("int typo = 1;");
                sessionContext.session.kernel.requestExecute({code: "!sleep 1.5"});
            }
        });
        const look = () => window.wasUnderlined ||= !!document.querySelector(".icuda-error");
        new MutationObserver(look).observe(content.node, {childList: true, subtree: true});
        text.setSource("int b = typo;");
    }""")
    await_answer(lab, "int typo = 1;")
    assert lab.page.evaluate("window.wasUnderlined") is False


def test_drafts_do_not_pile_up_behind_a_cell_and_outlast_a_restart(lab, open_notebook):
    endless, cell = open_notebook('puts("started"); for (volatile int on = 1; on;) {}', "")
    expect(run(endless)).to_contain_text("started")
    before = len(sent(lab))
    editor(cell).press_sequentially("a = typo;", delay=100)
    assert len(sent(lab)) <= before + 1
    lab.command("notebook:interrupt-kernel")
    expect(underlines(cell)).to_have_text(["a", "typo"])

    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    editor(cell).fill("int b = restarted;")
    expect(underlines(cell)).to_have_text(["restarted"])


def test_each_notebook_has_its_own_drafts_through_changes_of_kernel(lab, open_notebook):
    session = "jupyterapp.shell.currentWidget.sessionContext"
    expect(run(open_notebook("int known = 5; known", name="a")[0])).to_contain_text("5")
    lab.command("notebook:create-new", kernelName="icuda")
    lab.page.wait_for_function(f"() => {session}?.path.startsWith('Untitled')")
    lab.wait_until_idle()
    cell = lab.page.locator(".jp-Notebook:visible .jp-Cell")
    editor(cell).fill("int b = known + warpSize;")
    expect(underlines(cell).first).to_have_text("known")

    lab.page.evaluate(f"{session}.shutdown()")
    expect(underlines(cell)).to_have_count(0)
    editor(cell).fill("int b = nobody; dim3 c;")
    lab.page.evaluate(f"{session}.changeKernel({{name: 'icuda'}}).then(() => null)")
    expect(underlines(cell)).to_have_text(["nobody"])
    lab.page.evaluate(f"{session}.changeKernel({{name: 'python3'}}).then(() => null)")
    expect(cell.locator("[class^=icuda-]")).to_have_count(0)


def test_a_cell_far_down_a_long_notebook_is_served_too(lab):
    path = write_notebook(lab.server.folder / "long.ipynb", *["1;\n" * 9] * 99, "dim3 b = typo;")
    lab.show_file(path.name)
    lab.wait_until_idle()
    lab.page.evaluate("""() => {
        const notebook = jupyterapp.shell.currentWidget.content;
        return notebook.scrollToItem(notebook.activeCellIndex = 99);
    }""")
    expect(underlines(lab.page)).to_have_text(["typo"])
    check_marks(lab.page, {"type": ["dim3"]})
