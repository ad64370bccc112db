"""CUDA C in a Python notebook or script: `%load_ext icuda`, or `icuda.run(text)`.

Cells run in a process of their own, so a kernel's fault costs Python nothing.
"""

from typing import Any

from icuda._array import Array
from icuda._errors import Error
from icuda._notebook import Kernel, array, kernel, notebook, run

__all__ = ["Array", "Error", "Kernel", "array", "kernel", "run"]


def load_ipython_extension(shell: Any) -> None:
    from icuda._drafts import drafts
    from icuda._magics import register

    register(shell)
    drafts.attach(shell)


def unload_ipython_extension(shell: Any) -> None:
    from icuda._drafts import drafts

    drafts.detach()
    notebook.stand_ins.remove()
