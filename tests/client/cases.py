"""The reader of tests/cases/*.cases: small notebooks, with what each cell must give.

    file := prose case*
    case := "=== " NAME ("[" TAG "]")* cell*
    cell := CODE_LINE+ ("--> " VERB [ARGUMENT])+
    TAG  := "gpu" | "cpu" | "nvcc" | "cmake" | "since " RELEASE | "before " RELEASE
          | VARIABLE "=" VALUE

A RELEASE is one of CUDA's, such as 12.8 or 13.

A cell must succeed unless it says `error`. The verbs that judge it:

    ok                  it succeeds
    error ENAME         it fails with this ename
    line TEXT           stdout has this whole line
    has TEXT            the output or the error holds this text
    lacks TEXT          neither does
    launches NAME N     the timing table has timed N launches of this kernel
    meta KEY            an output has metadata.icuda.KEY
    png                 an output is a picture

and those that set its scene:

    file NAME b'...'    these bytes are in the working folder when it starts
    cell ID             the client knows it by this id, as it does every edit of it
    input TEXT          answers its next prompt
    interrupt SECONDS   interrupts it after so long
"""

import re
from dataclasses import dataclass

HEADING = re.compile(r"^=== (.*)\n", re.MULTILINE)
TAG = re.compile(r" ?\[([^]]*)\]")
RULES = re.compile(r"((?:^--> .*\n+)+)", re.MULTILINE)


@dataclass
class Cell:
    code: str
    rules: list  # Of (verb, argument).

    def arguments(self, verb):
        return [argument for name, argument in self.rules if name == verb]


@dataclass
class Case:
    name: str
    tags: list
    cells: list

    @property
    def env(self):
        return dict(tag.split("=", 1) for tag in self.tags if "=" in tag)


def read_cases(path):
    _prose, *parts = HEADING.split(path.read_text(encoding="utf-8") + "\n")
    return [_read_case(*pair) for pair in zip(parts[::2], parts[1::2], strict=True)]


def _read_case(heading, body):
    *parts, rest = RULES.split(body)
    if rest.strip() or not parts:
        raise ValueError(f"the case '{heading}' does not end with a '-->' line")
    cells = [_read_cell(*pair) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return Case(TAG.sub("", heading), TAG.findall(heading), cells)


def _read_cell(code, rules):
    lines = (line.removeprefix("--> ") for line in rules.split("\n") if line)
    return Cell(code.lstrip("\n").removesuffix("\n"), [line.partition(" ")[::2] for line in lines])
