"""Edits and reruns the cells of generated notebooks at random. After each step, every value that is
asked for must be the one that g++ gives for the notebook's text as one program, or a LostValue.

EDIT_SECONDS=600 goes on with further seeds for that long, and EDIT_SEED=N starts at that one.
"""

import itertools
import os
import random
import re
import subprocess
import time
from dataclasses import dataclass, field

import pytest
from edit_kinds import KINDS, Kind
from harness import Kernel

CELLS, STEPS = 12, 14
SECONDS = float(os.environ.get("EDIT_SECONDS", "0"))
INCLUDES = "".join(
    f"#include <{name}>\n"
    for name in ("algorithm", "array", "functional", "memory", "optional", "string", "vector")
)
ON_DEVICE = """
int *the_slot; cudaMalloc(&the_slot, sizeof(int));
int *slot() { return the_slot; }
int fetch() { int h; cudaMemcpy(&h, the_slot, sizeof h, cudaMemcpyDeviceToHost); return h; }
"""
ON_HOST = """
#include <cstdio>
#include <cstring>
#define __host__
#define __device__
#define __global__
#define __constant__
#define cudaMemcpyToSymbol(symbol, from, bytes) memcpy(&symbol, from, bytes)
int the_slot;
int *slot() { return &the_slot; }
int fetch() { return the_slot; }
"""


@dataclass
class Cell:
    number: int
    kind: Kind
    needed: int
    text: str = ""
    mutations: list = field(default_factory=list)

    def spell(self, text):
        return text.replace("@", str(self.number)).replace("`", str(self.needed))


class Notebook:
    def __init__(self, kernel, seed):
        self.kernel, self.random = kernel, random.Random(seed)
        self.cells, self.history, self.questions, self.lost = [], [], [], 0
        kernel.ok(INCLUDES + ON_DEVICE)

    def run(self, cell_id, code):
        """False for a LostValue."""
        result = self.kernel.run_in(cell_id, code)
        self.history.append(f"{code}\n--> cell {cell_id}")
        assert result.status == "ok" or result.ename == "LostValue", self.tell(result.text)
        return result if result.status == "ok" else None

    def tell(self, problem):
        return "\n".join([INCLUDES + ON_DEVICE + "--> ok", *self.history, problem])

    def fill(self, cell, text):
        def draw(hole):
            earlier = self.cells[: cell.number]
            fits = [other for other in earlier if hole[1] in other.kind.offers]
            if not fits:
                return str(self.random.randint(1, 9))
            other = self.random.choice(fits)
            return other.spell(other.kind.value)

        return re.sub(r"\$(\w)", draw, cell.spell(text))

    def write(self, cell, text):
        if cell.kind.header:
            name = f"part{cell.number}.h"
            (self.kernel.cwd / name).write_text(text + "\n")
            self.history.append(f"%%writefile {name}\n{text}\n--> ok")
            if not cell.text or self.random.random() < 0.3:
                self.run(f"cell{cell.number}", f'#include "{name}"')
        elif not self.run(f"cell{cell.number}", text):
            return
        cell.text = text
        if not cell.kind.keeps_state:
            cell.mutations.clear()

    def edit(self, cell):
        self.write(cell, self.fill(cell, self.random.choice(cell.kind.texts)))

    def add(self, kind):
        needed = self.add(KINDS[kind.needs]) if kind.needs else 0
        self.cells.append(Cell(len(self.cells), kind, needed))
        self.edit(self.cells[-1])
        return len(self.cells) - 1

    def rerun(self, cell):
        self.write(cell, cell.text)

    def spoil(self, cell):
        code = f"{cell.text}\nint spoilt = undeclared;"
        self.history.append(f"{code}\n--> cell cell{cell.number}\n--> error CompileError")
        assert self.kernel.run_in(f"cell{cell.number}", code).status == "error"

    def mutate(self):
        if cells := [cell for cell in self.cells if cell.kind.mutation]:
            cell = self.random.choice(cells)
            statement = self.fill(cell, cell.kind.mutation)
            if self.run("mutation", statement):
                cell.mutations.append(statement)

    def users_of(self, cell):
        users = [cell]
        for other in self.cells[cell.number + 1 :]:
            if any(re.search(rf"[A-Za-z]{user.number}\b", other.text) for user in users):
                users.append(other)
        return users

    def ask(self, cells):
        values = [cell.spell(cell.kind.value) for cell in cells if "n" in cell.kind.offers]
        code = "".join(f'printf("= %d\\n", (int){value});\n' for value in values)
        if result := values and self.run("question", code):
            answers = re.findall(r"^= (.*)", result.stdout, re.MULTILINE)
            self.questions.append((self.program(code), answers, len(self.history)))
        elif len(values) > 1:
            for cell in cells:
                self.ask([cell])
        else:
            self.lost += len(values)

    def program(self, question):
        text = "\n".join(cell.text for cell in self.cells).replace("#pragma once", "")
        mutations = "\n".join(line for cell in self.cells for line in cell.mutations)
        undone = "".join(f"#undef {name}\n" for name in re.findall(r"#define (\w+)", text))
        return f"{text}\nvoid run() {{\n{mutations}\n{question}}}\n{undone}"

    def step(self):
        cell = self.random.choice(self.cells)
        self.mutate()
        self.random.choices([self.edit, self.rerun, self.spoil], [7, 2, 1])[0](cell)
        self.ask(self.users_of(cell) + self.random.sample(self.cells, 2))


def ask_gxx(programs, folder):
    """The lines that each prints. One compile serves them all, each in a namespace of its own."""
    parts = (f"namespace n{i} {{\n{text}}}\n" for i, text in enumerate(programs))
    calls = "".join(f'n{i}::run(); puts("end");\n' for i in range(len(programs)))
    source = INCLUDES + ON_HOST + "".join(parts) + f"int main() {{\n{calls}}}\n"
    (folder / "whole.cpp").write_text(source.replace("<<<1, 1>>>", ""))
    subprocess.run(["c++", "-std=c++17", "-w", "whole.cpp", "-o", "whole"], cwd=folder, check=True)
    printed = subprocess.check_output(folder / "whole", text=True)
    return [re.findall(r"= (.*)", part) for part in printed.split("end")[:-1]]


def play(kernel, seed, folder):
    notebook = Notebook(kernel, seed)
    kinds = list(KINDS.values())
    notebook.add(KINDS["macro"])
    while len(notebook.cells) < CELLS:
        notebook.add(notebook.random.choice(kinds))
    for _ in range(STEPS):
        notebook.step()
    expected = ask_gxx([program for program, _, _ in notebook.questions], folder)
    for (_, answers, length), right in zip(notebook.questions, expected, strict=True):
        if answers != right:
            del notebook.history[length:]
            pytest.fail(
                notebook.tell(f"seed {seed} gave {answers}, and g++ {right}"), pytrace=False
            )
    return sum(map(len, expected)), notebook.lost


@pytest.mark.timeout(600 + SECONDS)
@pytest.mark.parametrize("first", range(3))
def test_a_cell_gives_what_the_notebooks_text_means(tmp_path, first):
    end = time.monotonic() + SECONDS
    answered = lost = 0
    for seed in itertools.count(int(os.environ.get("EDIT_SEED", "0")) + first, 3):
        with Kernel(tmp_path) as kernel:
            counts = play(kernel, seed, tmp_path)
        answered, lost = answered + counts[0], lost + counts[1]
        if time.monotonic() >= end:
            break
    print(f"up to seed {seed}: {answered} values were right, and {lost} were lost")
    assert answered > lost
