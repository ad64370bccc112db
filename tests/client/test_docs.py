"""The README and the manual: their examples run, their links lead somewhere, and %help agrees.

A page's ```cuda blocks are cells, which run in order in one kernel. A comment on the line above
one can say `<!-- fails: ENAME -->` or `<!-- needs a GPU -->`. An ```output block shows lines that
the last cell printed, in order; spacing is free, and so are the figures that vary from run to run.
Under `<!-- the ranks vary -->`, its rows may come in any order.
"""

import json
import re
from dataclasses import dataclass, field

import pytest
from harness import ROOT

README = ROOT / "README.md"
MAGICS = ROOT / "docs/magics.md"
PYTHON = ROOT / "docs/python.md"
MANUAL = sorted(ROOT.glob("docs/*.md"))
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))

BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)\n```$", re.M | re.S)
LINK = re.compile(r"\[[^\]]*\]\(([^)\s]+)\)")
FORM = re.compile(r"^`((!|%[%\w]+)[^`\n]*)`: ", re.M)
VARYING = re.compile(r"\d[\d.]*(e[-+]\d+)? ?(%|(x|[nµm]?s|GB/s|GFLOP/s|runs|registers)\b)")


@dataclass
class Example:
    code: str
    ename: str = ""
    needs_gpu: bool = False
    shown: list = field(default_factory=list)
    ranks_vary: bool = False


def examples(markdown, cell_language="cuda"):
    found = []
    for note, language, text in BLOCK.findall(markdown):
        if language == "output":
            found[-1].shown += text.splitlines()
            found[-1].ranks_vary = note == "the ranks vary"
        elif language == cell_language and note == "needs a GPU":
            found.append(Example(text, needs_gpu=True))
        elif language == cell_language:
            assert not note or note.startswith("fails: "), f"unknown note: {note}"
            found.append(Example(text, ename=note.removeprefix("fails: ")))
    return found


def stable_lines(lines, ranks_vary):
    stable = [" ".join(VARYING.sub("#", line).split()) for line in lines if line.strip()]
    return sorted(re.sub(r"^\d+ ", "", line) for line in stable) if ranks_vary else stable


def run(kernel, example):
    result = kernel.run(example.code)
    assert result.ename == example.ename, f"{example.code}\n{result.text}"
    printed = iter(stable_lines(result.text.splitlines(), example.ranks_vary))
    for line in stable_lines(example.shown, example.ranks_vary):
        assert line in printed, f"the page shows\n{line}\nbut the cell gave\n{result.text}"


def pages_with_examples(needs_gpu):
    """Each page's examples for one kind of device, as parameters."""
    for page in [README, *MANUAL]:
        if page == PYTHON:  # test_python_magics.py runs it.
            continue
        chosen = [each for each in examples(page.read_text()) if each.needs_gpu == needs_gpu]
        if chosen and page != MAGICS:
            yield pytest.param(chosen, id=page.name)


@pytest.mark.parametrize("cells", list(pages_with_examples(needs_gpu=False)))
def test_a_page_runs_as_it_says(start_kernel, cells):
    kernel = start_kernel(env={"ICUDA_DEVICE": "cpu"})
    for example in cells:
        run(kernel, example)


@pytest.mark.needs_gpu
@pytest.mark.parametrize("cells", list(pages_with_examples(needs_gpu=True)))
def test_a_page_runs_on_a_gpu(kernel, cells):
    for example in cells:
        run(kernel, example)


def magic_entries():
    return re.findall(r"^### .*?(?=^##+ |\Z)", MAGICS.read_text(), re.M | re.S)


def magic_forms():
    return {name: usage for usage, name in FORM.findall(MAGICS.read_text())}


def test_each_magics_example_runs_by_itself(start_kernel):
    kernel = start_kernel(env={"ICUDA_DEVICE": "cpu"})
    for entry in magic_entries():
        kernel.ok("%reset\n%flags --clear")
        for example in examples(entry):
            run(kernel, example)


def test_the_page_has_the_magics_that_the_kernel_has(kernel):
    offered = kernel.reply(kernel.client.complete("%"))["matches"]
    assert {"!", *offered} == set(magic_forms())
    assert re.findall(r"^  (\S+)", kernel.ok("%help").stdout, re.M) == list(magic_forms())


def test_help_gives_each_magics_form_options_and_example(kernel):
    for entry in magic_entries():
        forms, cells = FORM.findall(entry), examples(entry)
        assert forms, entry
        assert cells, entry
        options = "".join(re.findall(r"^- .*", entry, re.M))
        for usage, name in forms:
            for option in re.findall(r"(?<![\w-])--?[a-z][\w-]*", usage):
                assert f"`{option}" in options, f"{name} does not explain {option}"
            text = kernel.ok(f"%help {name}").stdout
            wanted = [usage, *(line for cell in cells for line in cell.code.splitlines())]
            assert [part for part in wanted if part not in text] == []
            assert not re.search(r"`|\]\(|<!--", text), "Markdown shows through"


@pytest.mark.parametrize(
    "line",
    [
        "%array",
        "%show",
        "%save",
        "%compare",
        "%timeit",
        '%%timeit --bytes\nputs("");',
        "%%tune",
        "%ptx",
    ],
)
def test_a_misused_magic_shows_the_pages_form(kernel, line):
    assert magic_forms()[line.split()[0]] in kernel.fails("UsageError", line).text


def prose(path):
    text = path.read_text()
    if path.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    return BLOCK.sub("", text)


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def local_links(page):
    for link in LINK.findall(re.sub(r"`[^`]*`", "code", prose(page))):
        name, _, anchor = link.partition("#")
        if "://" not in name:
            yield (page.parent / name).resolve() if name else page, anchor


@pytest.mark.parametrize("page", [README, *MANUAL, *NOTEBOOKS], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in local_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page_and_notebook():
    assert {*MANUAL, *NOTEBOOKS} - {target for target, _ in local_links(README)} == set()
