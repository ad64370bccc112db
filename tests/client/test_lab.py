"""JupyterLab in headless Chromium, used from the keyboard."""

import contextlib
import re

import pytest
from lab import Lab, chromium, colour, find_browser, output, run
from playwright.sync_api import expect
from servers import gateway_server, lab_server, write_notebook

pytestmark = pytest.mark.skipif(not find_browser(), reason="needs Chromium or Chrome")

SQUARES = """__global__ void square(int *a) { a[threadIdx.x] *= a[threadIdx.x]; }
%array int a[100] = i
square<<<1, 100>>>(a);
a"""
ENDLESS = 'puts("started"); for (volatile int on = 1; on;) {}'


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def window(browser, tmp_path_factory, jupyter_env):
    """Shared, since JupyterLab takes longer to load than a test takes to run."""
    with (
        lab_server(tmp_path_factory.mktemp("lab"), jupyter_env) as server,
        contextlib.closing(Lab(browser, server)) as opened,
    ):
        yield opened


@pytest.fixture
def lab(window):
    yield window
    window.close_tabs()


@pytest.fixture
def open_notebook(lab, request):
    path = lab.server.folder / f"{request.node.name}.ipynb"
    return lambda *sources: lab.open_notebook(write_notebook(path, *sources))


def test_run_all_shows_highlighting_the_table_a_picture_and_an_error(lab, open_notebook):
    squares, overrun, skipped = open_notebook(SQUARES, "square<<<1, 101>>>(a);", "1 + 1").all()
    lab.command("notebook:run-all-cells")

    expect(output(squares).get_by_role("cell", name="square")).to_be_visible()
    expect(output(squares)).to_contain_text("sum 328350")
    expect(output(squares).locator("img")).to_be_visible()
    expect(output(squares).locator("img")).not_to_have_js_property("naturalWidth", 0)
    code = squares.locator(".cm-content")
    assert colour(code.locator("span", has_text=re.compile("^int$")).first) != colour(code)
    expect(output(overrun)).to_contain_text("InvalidAccess: square reads a[100]")
    lab.wait_until_idle()
    expect(output(skipped)).to_have_text("")


def test_a_listing_hides_nothing_behind_a_scroll_bar(open_notebook):
    body = "for (int i = 0; i < 60; i++) a[i] *= a[i + 1]; // " + "a long remark " * 7
    code = f"__global__ void k(float *a) {{\n#pragma unroll\n{body}\n}}\n%ptx k"
    listing = run(open_notebook(code).first).locator("pre", has_text="instructions")
    assert listing.evaluate(
        "pre => pre.scrollWidth <= pre.clientWidth && pre.scrollHeight <= pre.clientHeight"
    )


def test_an_animation_stays_one_picture(lab, open_notebook):
    loop = "for (int t = 1; t <= 50; t++) { cudaMemset(u, t, 900); icuda::show(u); }"
    shown = run(open_notebook(f"%array unsigned char u[30][30]\n{loop}").first)
    expect(shown).to_contain_text("min 50, max 50")
    expect(shown.locator("img")).to_have_count(1)


def test_tab_completes_and_shift_tab_explains(lab, open_notebook):
    code = open_notebook("").first.locator(".cm-content")
    code.press_sequentially("cudaMemcpyHostTo")
    expect(code.locator("xpath=ancestor::*[contains(@class, 'completer-enabled')]")).to_be_visible()
    code.press("Tab")
    lab.page.locator(".jp-Completer-item:visible", has_text="cudaMemcpyHostToDevice").click()
    expect(code).to_have_text("cudaMemcpyHostToDevice")

    code.fill("cudaMalloc")
    code.press("Shift+Tab")
    expect(lab.page.locator(".jp-Tooltip")).to_contain_text("Allocate memory on the device")
    code.press("Escape")


def test_an_interrupt_keeps_the_state_and_a_restart_clears_it(lab, open_notebook):
    define, endless, use = open_notebook("int kept = 41;", ENDLESS, "kept + 1").all()
    run(define)
    expect(run(endless)).to_contain_text("started")
    lab.page.get_by_role("button", name="Interrupt the kernel").click()
    expect(output(endless)).to_contain_text("KeyboardInterrupt")
    lab.wait_until_idle()
    expect(run(use)).to_contain_text("42")

    lab.page.get_by_role("button", name=re.compile(r"^Restart the kernel(?! and)")).click()
    with lab.page.expect_response(re.compile("/restart")):
        lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    lab.wait_until_idle()
    expect(run(use)).to_contain_text("CompileError")
    expect(use.locator(".jp-InputPrompt")).to_have_text("[1]:")


def test_scanf_prompts_in_the_cell(open_notebook):
    shown = run(open_notebook('int n; scanf("%d", &n); n * 2').first)
    shown.locator("input").fill("4321")
    shown.locator("input").press("Enter")
    expect(shown).to_contain_text("8642")


def test_a_console_takes_a_kernel_line_by_line(lab):
    lab.command("console:create", kernelPreference={"name": "icuda"})
    lab.wait_until_idle()
    prompt = lab.page.locator(".jp-CodeConsole-promptCell .cm-content")
    done = lab.page.locator(".jp-CodeConsole-content")

    def enter(line):
        prompt.press_sequentially(line)
        # As Enter does in terminal mode, but JupyterLab's own 250 ms are too few on a busy machine.
        lab.page.evaluate("jupyterapp.shell.currentWidget.console.execute(false, 120000)")

    for count, line in enumerate(["__global__ void greet()", "{", 'printf("%d", 111 * 111);'], 2):
        enter(line)
        expect(prompt.locator(".cm-line")).to_have_count(count)
    assert prompt.locator(".cm-line").nth(2).text_content().startswith("    printf")
    enter("}")
    expect(done).to_contain_text(re.compile(r"greet: \d+ registers"))
    enter("greet<<<1, 1>>>();")
    expect(done).to_contain_text("12321")


def test_lab_runs_and_interrupts_a_kernel_behind_the_gateway(browser, tmp_path, jupyter_env):
    host = tmp_path / "host"
    host.mkdir()
    with contextlib.ExitStack() as stack:
        gateway = stack.enter_context(gateway_server(host, jupyter_env))
        env = jupyter_env | {
            "JUPYTER_GATEWAY_URL": gateway.url,
            "JUPYTER_GATEWAY_AUTH_TOKEN": gateway.token,
            "JUPYTER_PATH": "",  # icuda is installed only for the gateway.
        }
        server = stack.enter_context(lab_server(tmp_path, env))
        lab = stack.enter_context(contextlib.closing(Lab(browser, server)))
        path = write_notebook(tmp_path / "remote.ipynb", SQUARES, "%pwd", ENDLESS)
        squares, folder, endless = lab.open_notebook(path).all()

        expect(run(squares).locator("img")).to_be_visible()
        expect(run(folder)).to_contain_text(str(host))
        expect(run(endless)).to_contain_text("started")
        lab.command("notebook:interrupt-kernel")
        expect(output(endless)).to_contain_text("KeyboardInterrupt")
