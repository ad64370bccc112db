"""Jupyter's own programs, run apart from the user's settings, with icuda installed for them."""

import contextlib
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import nbformat
from harness import BINARY, PATIENCE_S, POLL_S, WITH_PACKAGE

SERVER_ADDRESS = re.compile(r"(http://127\.0\.0\.1:[1-9]\d*)\D")
# What the test run has chosen. A kernel behind the gateway gets nothing else but PATH: no HOME.
KERNEL_SETTING = re.compile(r"ICUDA_|CUDA_|ASAN_|UBSAN_|G_SLICE")
CUDA_SPEC = {"name": "icuda", "display_name": "CUDA C", "language": "cuda-cpp"}
PYTHON_SPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


def jupyter_environment(folder):
    """Installs the kernelspec under `folder`, and returns an environment that finds it."""
    subprocess.run([BINARY, "install", "--prefix", folder], check=True, capture_output=True)
    return (
        os.environ
        | WITH_PACKAGE
        | {
            "JUPYTER_PATH": str(folder / "share/jupyter"),
            "JUPYTER_CONFIG_DIR": str(folder / "config"),
            "JUPYTER_DATA_DIR": str(folder / "data"),
            "JUPYTER_RUNTIME_DIR": str(folder / "runtime"),
            "IPYTHONDIR": str(folder / "ipython"),
            "no_proxy": "127.0.0.1",
        }
    )


def write_notebook(path, *cells, spec=CUDA_SPEC):
    """Each cell is its source, or one of nbformat's cells."""
    cells = [nbformat.v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec}), path)
    return path


def wait_for(condition):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(POLL_S)
    return value


@dataclass
class Server:
    url: str
    token: str
    folder: Path


def listens(port):
    """A server tells its address before it listens there."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def _serve(module, options, folder, env):
    """Yields the server's address, once it answers there."""
    log = folder / f".{module}.log"
    command = [sys.executable, "-m", module, "--ip=127.0.0.1", *options]
    with log.open("w") as out:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out
        )

    def address():
        assert process.poll() is None, log.read_text()
        logged = SERVER_ADDRESS.search(log.read_text())
        return logged if logged and listens(int(logged[1].rsplit(":", 1)[1])) else None

    try:
        yield wait_for(address)[1]
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE_S)
        finally:
            process.kill()


@contextlib.contextmanager
def lab_server(folder, env):
    """JupyterLab and Notebook on loopback, serving `folder`, and asking nothing of the internet."""
    # JupyterLab waits a second for completions, which a busy machine can outlast.
    settings = Path(env["JUPYTER_CONFIG_DIR"], "lab/user-settings/@jupyterlab/completer-extension")
    settings.mkdir(parents=True, exist_ok=True)
    patience = {"providerTimeout": PATIENCE_S * 1000}
    (settings / "manager.jupyterlab-settings").write_text(json.dumps(patience))
    token = secrets.token_hex()
    options = [
        "--port=0",
        "--no-browser",
        "--allow-root",
        "--expose-app-in-browser",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]
    with _serve("jupyterlab", options, folder, env | {"JUPYTER_TOKEN": token}) as url:
        yield Server(url, token, folder)


@contextlib.contextmanager
def gateway_server(folder, env):
    """Kernel Gateway on loopback, started as docs/remote.md says."""
    token = secrets.token_hex()
    settings = {"KG_AUTH_TOKEN": token, "KG_LIST_KERNELS": "True"}
    settings["KG_ENV_PROCESS_WHITELIST"] = ",".join(filter(KERNEL_SETTING.match, env))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]  # The gateway tries others if this one is taken meanwhile.
    with _serve("kernel_gateway", [f"--port={port}"], folder, env | settings) as url:
        yield Server(url, token, folder)
