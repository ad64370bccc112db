"""Python environments outside the checkout, and machines that lack a CUDA toolkit."""

import functools
import glob
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).resolve().parents[2]
FIRST_NOTEBOOK = ROOT / "notebooks/01-first-steps.ipynb"
TOOLKITS = [*glob.glob("/usr/local/cuda*"), *glob.glob("/opt/cuda"), *glob.glob("/usr/lib/cuda")]
HIDE_TOOLKITS = (
    'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; "$@"'
)
# What would lead a program to this checkout, to a toolkit, or to the make that runs the tests.
LEADING = (
    "CUDA_HOME",
    "CUDA_PATH",
    "VIRTUAL_ENV",
    "CONDA_",
    "JUPYTER_",
    "PYTHON",
    "MAKE",
    "MFLAGS",
)


def attempt(*command, cwd="/", **variables):
    env = {name: value for name, value in os.environ.items() if not name.startswith(LEADING)}
    env |= {"PATH": "/usr/bin:/bin"} | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def run(*command, **options):
    """Returns what the command printed."""
    process = attempt(*command, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@functools.cache
def hiding_toolkits():
    """What to put before a command so that it sees no toolkit; None where that cannot be done."""
    if Path("/usr/include/cuda.h").exists():
        return None
    if not TOOLKITS:
        return []
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    words = ["unshare", "--mount", *user, "sh", "-c", HIDE_TOOLKITS, "sh", *TOOLKITS, "--"]
    return words if shutil.which("unshare") and attempt(*words, "true").returncode == 0 else None


def without_toolkit():
    if hiding_toolkits() is None:
        pytest.skip("this machine's toolkit cannot be hidden in a mount namespace")
    return hiding_toolkits()


def machine_toolkit():
    """The variables that name the toolkit which the checkout builds with."""
    return {"CUDA_HOME": subprocess.check_output([ROOT / ".ci/find-toolkit"], text=True).strip()}


def clone(folder):
    """A repository of the checkout's files as they are now, committed or not."""
    git = ["git", "-c", "user.name=icuda", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    listing = run(*git, "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *arguments, cwd=folder)
    return folder


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if not path.is_dir())


def files_naming(text, paths):
    return [path for path in paths if str(text).encode() in path.read_bytes()]


@dataclass
class Environment:
    """A prefix that icuda is installed under. Nothing here activates it."""

    prefix: Path

    @classmethod
    def create(cls, prefix):
        run(sys.executable, "-m", "venv", prefix)
        return cls(prefix)

    def install(self, *requirements, before=(), **variables):
        pip = [self.prefix / "bin/python", "-m", "pip"]
        run(*before, *pip, "install", "--no-compile", *requirements, **variables)

    def files(self):
        folders = ("libexec/icuda", "share/jupyter/kernels/icuda", "share/doc/icuda")
        folders += ("share/jupyter/labextensions/icuda",)
        inside = [path for folder in folders for path in files_in(self.prefix / folder)]
        return [self.prefix / "bin/icuda", *inside]

    def execute(self, notebook, folder, *, python=None, before=(), **variables):
        """Runs nbconvert in `folder`, its home too; returns the text that each cell showed."""
        shutil.copy(notebook, folder / "run.ipynb")
        command = [python or self.prefix / "bin/python", "-m", "nbconvert", "--execute"]
        command += ["--to", "notebook", "--inplace", "run.ipynb"]
        home = {"HOME": folder, "ICUDA_CACHE_DIR": folder / "cache"}
        run(*before, *command, cwd=folder, **home, **variables)
        return shown(folder / "run.ipynb")

    def execute_by_other_jupyter(self, notebook, folder, **options):
        data = self.prefix / "share/jupyter"
        return self.execute(notebook, folder, python=sys.executable, JUPYTER_PATH=data, **options)


def shown(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    return {cell.id: "".join(map(text_of, cell.outputs)) for cell in cells}


def text_of(output):
    return output.get("text") or output.get("data", {}).get("text/plain", "") + "\n"


def write_notebook(folder, **sources):
    cells = [nbformat.v4.new_code_cell(source, id=name) for name, source in sources.items()]
    spec = {"name": "icuda", "display_name": "CUDA C", "language": "cuda-cpp"}
    path = folder / "in.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec}), path)
    return path


def check_first_notebook(cells):
    assert "min 1, max 1999, mean 1000" in cells["launch"]
    assert "y[999] = 11989\n" in cells["loop"]
