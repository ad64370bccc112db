"""The source is laid out as docs/architecture.md says."""

import graphlib
import re
import subprocess

import pytest
from harness import BINARY, ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
INCLUDES = {
    str(path.relative_to(ROOT)): re.findall(r'#include "((?:kernel|runtime)/.*)"', path.read_text())
    for top in ("kernel", "runtime")
    for path in (ROOT / top).rglob("*.[ch]")
}

# The rooms that each may include. Any may include runtime/shared.
KERNEL_EDGES = {
    "cli": "jupyter session notebook display compile system",
    "jupyter": "session display system",
    "session": "magics notebook source display compile",
    "magics": "notebook source display compile system",
    "notebook": "source display compile system",
    "source": "compile system",
    "display": "compile system",
    "compile": "system",
    "system": "",
}
RUNTIME_EDGES = {
    "worker": "arrays api launch check cpu memory device base include",
    "arrays": "api launch memory device base include",
    "api": "launch check memory device base include",
    "launch": "check memory device base",
    "check": "cpu memory device base include",
    "cpu": "memory device base",
    "memory": "device base",
    "device": "base",
    "base": "include",
    "shared": "include",
    "include": "",
}
EDGES = {
    f"{top}/{room}": {f"{top}/{other}" for other in [room, *others.split()]} | {"runtime/shared"}
    for top, edges in (("kernel", KERNEL_EDGES), ("runtime", RUNTIME_EDGES))
    for room, others in edges.items()
}


def room_of(path):
    return "/".join(path.split("/")[:2])


def test_the_page_has_each_room_once_and_they_are_few():
    listed = re.findall(r"^\| `((?:kernel|runtime)/\w+)/` \|", PAGE, re.MULTILINE)
    assert sorted(listed) == sorted({room_of(path) for path in INCLUDES}) == sorted(EDGES)
    assert len(listed) <= 20


def test_a_room_includes_only_those_that_it_may():
    assert [
        f"{path} includes {header}"
        for path, headers in INCLUDES.items()
        for header in headers
        if room_of(header) not in EDGES[room_of(path)]
    ] == []


def test_no_headers_include_each_other_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(INCLUDES).static_order())) >= len(INCLUDES)


def test_no_files_call_each_other_in_a_circle():
    objects = {
        source: path
        for source in INCLUDES
        for folder in ("", "cuda12", "cuda13")
        if (path := BINARY.parent / "obj" / folder / source.replace(".c", ".o")).exists()
    }
    if not objects:
        pytest.skip("needs the build's objects")
    definers, needs = {}, {source: set() for source in objects}
    for source, path in objects.items():
        for line in subprocess.check_output(["nm", "-gP", path], text=True).splitlines():
            symbol, kind = line.split()[:2]
            if kind == "U":
                needs[source].add(symbol)
            elif not symbol.startswith("__"):
                definers[symbol] = source
    calls = {source: {definers[s] for s in needs[source] if s in definers} for source in objects}
    assert len(list(graphlib.TopologicalSorter(calls).static_order())) == len(objects)


def test_each_source_file_that_the_page_names_exists():
    named = set(re.findall(r"`([\w/]+\.[ch])`", PAGE))
    assert named
    assert [name for name in named if not any(f"/{p}".endswith(f"/{name}") for p in INCLUDES)] == []
