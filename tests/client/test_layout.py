"""The source is laid out as docs/architecture.md says."""

import re

from harness import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
FOLDERS = re.findall(r"^\| `((?:kernel|runtime)/(?:\w+/)?)` \|", PAGE, re.MULTILINE)
SOURCES = [path for top in ("kernel", "runtime") for path in (ROOT / top).rglob("*.[ch]")]


def folder_of(path):
    return "".join(f"{part}/" for part in str(path).split("/")[:-1][:2])


def test_the_table_has_each_folder_once():
    assert sorted(FOLDERS) == sorted({folder_of(path.relative_to(ROOT)) for path in SOURCES})


def test_a_folder_includes_only_those_below_it():
    upward = [
        f"{path.relative_to(ROOT)} includes {header}"
        for path in SOURCES
        for header in re.findall(r'#include "((?:kernel|runtime)/.*)"', path.read_text())
        if FOLDERS.index(folder_of(header)) < FOLDERS.index(folder_of(path.relative_to(ROOT)))
    ]
    assert upward == []


def test_each_source_file_that_the_page_names_exists():
    named = set(re.findall(r"`([\w/]+\.[ch])`", PAGE))
    assert named
    assert [name for name in named if not any(path.match(name) for path in SOURCES)] == []
