"""A notebook run through Kernel Gateway's own web API. test_lab.py goes there with JupyterLab."""

import contextlib
import json

import nbformat
import requests
import websocket
from harness import PATIENCE_S, ROOT, Result
from jupyter_client.jsonutil import json_default
from jupyter_client.session import Session
from servers import gateway_server


@contextlib.contextmanager
def remote_kernel(gateway):
    """Yields its websocket. With `env` in the request, as Jupyter sends, the kernel has no HOME."""
    headers = {"Authorization": f"token {gateway.token}"}
    with requests.Session() as http:
        http.trust_env = False
        request = {"name": "icuda", "env": {}}
        started = http.post(f"{gateway.url}/api/kernels", json=request, headers=headers)
    started.raise_for_status()
    url = f"{gateway.url.replace('http', 'ws')}/api/kernels/{started.json()['id']}/channels"
    channels = websocket.create_connection(
        url, PATIENCE_S, header=headers, http_no_proxy=["127.0.0.1"]
    )
    with contextlib.closing(channels):
        yield channels


def execute(channels, code):
    request = Session().msg("execute_request", {"code": code, "silent": False})
    channels.send(json.dumps(request | {"channel": "shell"}, default=json_default))
    result = Result()
    while not (result.reply and {"execution_state": "idle"} in result.contents("status")):
        message = json.loads(channels.recv())
        if message["parent_header"].get("msg_id") != request["msg_id"]:
            continue
        if message["channel"] == "shell":
            result.reply = message["content"]
        else:
            result.messages.append(message)
    return result


def test_the_first_notebook_runs_with_no_home(tmp_path, jupyter_env):
    notebook = nbformat.read(ROOT / "notebooks/01-first-steps.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    with gateway_server(tmp_path, jupyter_env) as gateway, remote_kernel(gateway) as channels:
        assert execute(channels, 'getenv("HOME") == nullptr').value == "true"
        results = {cell.id: execute(channels, cell.source) for cell in cells}
    failed = [name for name, result in results.items() if result.status != "ok"]
    assert failed == [
        cell.id for cell in cells if "raises-exception" in cell.metadata.get("tags", [])
    ]
    assert "min 1, max 1999, mean 1000" in results["launch"].value
    assert "y[999] = 11989\n" in results["loop"].stdout
    assert "image/png" in results["preview"].displays[-1]["data"]
