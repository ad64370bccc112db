"""JupyterLab and Notebook 7 in headless Chromium.

Run as a script, it photographs a notebook with the outputs that it has stored:

    .venv/bin/python tests/client/lab.py NOTEBOOK PICTURE.png [--dark] [--cells FIRST LAST]
"""

import argparse
import contextlib
import os
import secrets
import shutil
import tempfile
from pathlib import Path

import nbformat
from harness import PATIENCE_S
from playwright.sync_api import expect, sync_playwright
from servers import jupyter_environment, lab_server

BROWSER_NAMES = ("chromium", "google-chrome")
HIDE_SELECTION = """
.jp-cell-toolbar, .jp-Collapser { visibility: hidden }
.jp-Cell { box-shadow: none !important; outline: none !important }
"""

expect.set_options(timeout=PATIENCE_S * 1000)


def find_browser():
    """ICUDA_BROWSER, or else an installed Chromium or Chrome, or else None."""
    return os.environ.get("ICUDA_BROWSER") or next(
        filter(None, map(shutil.which, BROWSER_NAMES)), None
    )


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


class Lab:
    """One browser window, with a workspace of its own. `page` is Playwright's."""

    def __init__(self, browser, server, width=1100, height=1600):
        self.server = server
        self.page = browser.new_page(viewport={"width": width, "height": height})
        self.page.set_default_timeout(PATIENCE_S * 1000)
        self.start()

    def visit(self, path):
        self.page.goto(f"{self.server.url}/{path}?token={self.server.token}")
        self.page.wait_for_function("() => window.jupyterapp?.restored.then(() => true)")

    def start(self):
        self.visit(f"lab/workspaces/{secrets.token_hex(4)}")
        self.page.evaluate("jupyterapp.shell.collapseLeft()")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def command(self, name, **arguments):
        """Starts one of JupyterLab's commands, as its menus do, without waiting for its end."""
        self.page.evaluate(
            "([name, args]) => { jupyterapp.commands.execute(name, args); }", [name, arguments]
        )

    def show_file(self, name):
        self.command("docmanager:open", path=name)

    def open_notebook(self, path):
        """Returns its cells."""
        self.show_file(str(path.relative_to(self.server.folder)))
        self.wait_until_idle()
        cells = self.page.locator(".jp-Notebook:visible .jp-Cell")
        expect(cells).to_have_count(len(nbformat.read(path, 4).cells))
        return cells

    def wait_until_idle(self):
        self.page.wait_for_function("""() => {
            const session = jupyterapp.shell.currentWidget?.sessionContext;
            return session?.isReady && session.kernelDisplayStatus == "idle";
        }""")

    def close(self):
        self.page.close()

    def close_tabs(self):
        """Closes every tab and its kernel, without saving."""
        self.page.evaluate("""async () => {
            for (const widget of [...jupyterapp.shell.widgets("main")]) {
                await widget.sessionContext?.shutdown();
                widget.dispose();
            }
        }""")

    def use_theme(self, name):
        self.command("apputils:change-theme", theme=name)
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", name)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def photograph(self, cells, picture):
        """The window must be tall enough for all the cells."""
        self.page.wait_for_function("() => [...document.images].every(image => image.complete)")
        expect(cells.last.locator(".cm-content")).to_be_attached()
        top, bottom = cells.first.bounding_box(), cells.last.bounding_box()
        height = bottom["y"] + bottom["height"] - top["y"]
        self.page.screenshot(
            path=picture,
            clip=top | {"height": height},
            style=HIDE_SELECTION,
        )


class Notebook7(Lab):
    """It has a page for each notebook."""

    def start(self):
        pass

    def show_file(self, name):
        self.visit(f"notebooks/{name}")


def output(cell):
    return cell.locator(".jp-OutputArea")


def run(cell):
    cell.locator(".cm-content").press("Control+Enter")
    return output(cell)


def colour(element):
    return element.evaluate("element => getComputedStyle(element).color")


def main():
    parser = argparse.ArgumentParser(description="Photographs a notebook's stored outputs.")
    parser.add_argument("notebook", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--cells", nargs=2, type=int, metavar=("FIRST", "LAST"), help="from 1")
    parser.add_argument("--width", type=int, default=1000)
    args = parser.parse_args()
    notebook = nbformat.read(args.notebook, 4)
    if args.cells:
        notebook.cells = notebook.cells[args.cells[0] - 1 : args.cells[1]]
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        nbformat.write(notebook, folder / args.notebook.name)
        with lab_server(folder, jupyter_environment(folder)) as server:
            lab = Lab(browser, server, args.width, height=200 + 800 * len(notebook.cells))
            if args.dark:
                lab.use_theme("JupyterLab Dark")
            cells = lab.open_notebook(folder / args.notebook.name)
            lab.photograph(cells, args.picture)


if __name__ == "__main__":
    main()
