"""%%icuda, %icuda, and nvcc4jupyter's magics."""

import re
from typing import Any

from IPython.core.magic import needs_local_scope, no_var_expand

from icuda._engine import Message
from icuda._errors import misuse
from icuda._notebook import array, notebook, run_cell

FORWARDED = {
    "cell": ("cuda", "cu", "cuda_run", "cuda_group_save"),
    "line": ("cuda_group_run", "cuda_group_delete"),
}
# In %icuda, code follows the names. So there only a comma joins them.
OPTION = {
    "cell": re.compile(r"\s*-([io])\s*(\w+(?:[\s,]+\w+)*),?"),
    "line": re.compile(r"\s*-([io])\s+(\w+(?:\s*,\s*\w+)*)"),
}


def read_options(line: str, kind: str) -> tuple[list[str], list[str], str]:
    """The names after -i and after -o, and the rest of the line."""
    names: dict[str, list[str]] = {"i": [], "o": []}
    while option := OPTION[kind].match(line):
        names[option[1]] += re.findall(r"\w+", option[2])
        line = line[option.end() :]
    return names["i"], names["o"], line.strip()


def cell_id_of(request: Message) -> str | None:
    cell_id = (request.get("metadata") or {}).get("cellId")
    return cell_id if isinstance(cell_id, str) else None


def engine_text(name: str, line: str, cell: str) -> str:
    """What the engine gets for a cell magic. Its lines keep the numbers that the editor shows."""
    return f"\n{cell}" if name == "icuda" else f"%%{name} {line}\n{cell}"


class Magics:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.last_label = ""

    def take_label(self) -> str | None:
        """A report quotes the text that has its label, so only a cell's first run gets In[n]."""
        label, last = f"In[{self.shell.displayhook.prompt_count}]", self.last_label
        self.last_label = label
        return label if label != last else None

    def icuda(self, line: str, cell: str | None = None, local_ns: Any = None) -> None:
        """Runs CUDA C, whose definitions and arrays last from one such cell to the next.

        %%icuda [-i NAMES] [-o NAMES]
        %icuda [-i NAMES] [-o NAMES] LINE

        -i: Python's arrays and numbers, for the cell. What it writes to an array comes back.
        -o: the cell's arrays and numbers, for Python.

        `%icuda %help` lists the magics that such a cell can hold.
        """
        inputs, outputs, rest = read_options(line, "line" if cell is None else "cell")
        if cell is not None and rest and not rest.startswith(("#", "//")):
            raise misuse(f"%%icuda takes -i NAMES and -o NAMES, with code below; not {rest}")
        known = self.shell.user_ns | (local_ns or {})
        if missing := [name for name in inputs if name not in known]:
            raise misuse(f"-i: Python has no variable called {', '.join(missing)}")
        values = {name: known[name] for name in inputs}
        if cell is None:
            run_cell(rest, values, outputs, self.take_label())
        else:
            run_cell(
                engine_text("icuda", line, cell),
                values,
                outputs,
                self.take_label(),
                id=cell_id_of(getattr(self.shell, "parent_header", None) or {}),
                is_whole_cell=True,
            )
        self.shell.push({name: array(name) for name in outputs})

    def forward(self, name: str) -> Any:
        def magic(line: str, cell: str | None = None) -> None:
            text = f"%{name} {line}" if cell is None else engine_text(name, line, cell)
            run_cell(text, {}, label=self.take_label())

        magic.__doc__ = f"As in nvcc4jupyter. `%icuda %help {name}` has its options."
        return magic


def register(shell: Any) -> None:
    magics = Magics(shell)

    @no_var_expand
    @needs_local_scope
    def icuda(line: str, cell: str | None = None, local_ns: Any = None) -> None:
        magics.icuda(line, cell, local_ns)

    icuda.__doc__ = Magics.icuda.__doc__
    shell.register_magic_function(icuda, "line_cell", "icuda")
    for kind, names in FORWARDED.items():
        for name in names:
            shell.register_magic_function(magics.forward(name), kind, name)
    shell.user_ns.setdefault("icuda", __import__("icuda"))
    with notebook.lock:
        notebook.stand_ins.install(notebook.start())  # It warms up while the user reads on.
