"""The correct programs of programs/, and the sites in them where a bug can be planted.

A program is definitions, a line `// host`, and statements that end by asserting the result. A
comment `// site: WHAT ...` marks a line. Numbers are lines, counted from the marked one.

    global|shared|local|constant A[I]   over the launch, this reaches both ends of A; a global A
                                        has the same name on the host
    barrier|warp-barrier LINE...        these lines race without this barrier
    fill LINE                           that line reads what each thread stores to shared memory

Each cudaMemcpy is a site `copy`, and each cudaFree a site `free`.
"""

import re
from pathlib import Path
from typing import NamedTuple

HOST_MARK = "// host"
SITE_MARK = " // site: "
CALL_SITES = {"cudaMemcpy(": "copy", "cudaFree(": "free"}


class Program(NamedTuple):
    name: str
    lines: tuple

    @property
    def source(self):
        return "\n".join(self.lines)

    def find(self, text):
        """The number of the first line that has this text, or None."""
        return next((number for number, line in enumerate(self.lines, 1) if text in line), None)

    def edit(self, number, pattern, replacement):
        """A copy with the first match of the pattern on that line replaced."""
        line, count = re.subn(pattern, replacement, self.lines[number - 1], count=1)
        assert count, f"{self.name}:{number} has no {pattern}"
        return self._replace(lines=(*self.lines[: number - 1], line, *self.lines[number:]))


class Site(NamedTuple):
    program: Program
    line: int
    what: str
    detail: str

    @property
    def array(self):
        return self.detail.partition("[")[0]

    @property
    def index(self):
        return self.detail.partition("[")[2][:-1]

    @property
    def host_pointer(self):
        return self.array.rpartition(".")[2]

    @property
    def related_lines(self):
        return [self.line + int(offset) for offset in self.detail.split()]


def _read(path):
    parts = [line.partition(SITE_MARK) for line in path.read_text().splitlines()]
    program = Program(path.stem, tuple(code for code, _, _ in parts))
    sites = []
    for number, (code, _, mark) in enumerate(parts, 1):
        what, _, detail = mark.partition(" ")
        if what := what or next((CALL_SITES[c] for c in CALL_SITES if code.startswith(c)), None):
            sites.append(Site(program, number, what, detail))
    return program, sites


_READ = [_read(path) for path in sorted(Path(__file__).with_name("programs").glob("*.cu"))]
PROGRAMS = [program for program, _ in _READ]
SITES = [site for _, sites in _READ for site in sites]
