"""Endless output through a real Jupyter server, which has limits of its own."""

import json
import os
import secrets
import subprocess
import sys
import time
import urllib.request

import psutil
import pytest
import websocket
from harness import BINARY, PATIENCE_S, POLL_S
from jupyter_client.session import Session
from servers import listens, wait_for

LINE = 'printf("%0999d\\n", 1);'
FLOODS = {
    "host": f"for (;;) {LINE}",
    "launches": f"__global__ void say() {{ {LINE} }}\n"
    "for (;;) { say<<<1, 32>>>(); cudaDeviceSynchronize(); }",
}
GROWTH_LIMIT_MIB = 200


class Server:
    """One kernel of a running server, reached as a browser reaches it."""

    def __init__(self, info):
        self.info = info
        self.headers = {"Authorization": f"token {info['token']}"}
        self.kernel = "api/kernels/" + self.post("api/kernels", {"name": "icuda"})["id"]
        address = f"ws://127.0.0.1:{info['port']}/{self.kernel}/channels"
        self.socket = websocket.create_connection(
            address, PATIENCE_S, header=self.headers, http_no_proxy=["*"], skip_utf8_validation=True
        )

    def post(self, path, body):
        address = f"http://127.0.0.1:{self.info['port']}/{path}"
        request = urllib.request.Request(address, json.dumps(body).encode(), self.headers)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=PATIENCE_S) as response:
            return json.loads(response.read() or "{}")

    def execute(self, code):
        """Yields the content of each iopub message of the cell."""
        request = Session().msg("execute_request", {"code": code, "stop_on_error": False})
        self.socket.send(json.dumps(request | {"channel": "shell"}, default=str))
        while True:
            message = json.loads(self.socket.recv())
            if message["parent_header"].get("msg_id") == request["msg_id"]:
                if message["content"].get("execution_state") == "idle":
                    return
                if message["channel"] == "iopub":
                    yield message["content"]

    def printed(self, code):
        return "".join(content.get("text", "") for content in self.execute(code))

    def processes(self):
        """The server, the kernel and the worker."""
        pids = self.printed('#include <unistd.h>\nprintf("%d %d", getppid(), getpid());').split()
        return [psutil.Process(int(pid)) for pid in [self.info["pid"], *pids]]


def memory_mib(processes):
    return sum(process.memory_info().rss for process in processes) >> 20


def spend_processor_time(process):
    until_s = sum(process.cpu_times()[:2]) + 2
    while sum(process.cpu_times()[:2]) < until_s:
        time.sleep(POLL_S)


@pytest.fixture
def server(tmp_path):
    subprocess.run([BINARY, "install", "--prefix", tmp_path], check=True, capture_output=True)
    env = os.environ | {
        "JUPYTER_PATH": str(tmp_path / "share/jupyter"),
        "JUPYTER_RUNTIME_DIR": str(tmp_path / "runtime"),
        "JUPYTER_CONFIG_DIR": str(tmp_path / "config"),
        "JUPYTER_TOKEN": secrets.token_hex(),
        # ASan would hold back hundreds of MiB of freed memory, which would read as growth.
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=8",
    }
    command = [sys.executable, "-m", "jupyter_server", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as process:
        try:
            # The second file is written once the first is whole.
            while not (tmp_path / f"runtime/jpserver-{process.pid}-open.html").exists():
                assert process.poll() is None
                time.sleep(POLL_S)
            info = json.loads((tmp_path / f"runtime/jpserver-{process.pid}.json").read_text())
            wait_for(lambda: listens(info["port"]))
            server = Server(info)
            yield server
            server.socket.close()
        finally:
            process.terminate()


def expect_bounded_and_interruptible(server, cell, processes, before_mib):
    spend_processor_time(processes[-1])
    assert memory_mib(processes) - before_mib < GROWTH_LIMIT_MIB
    server.post(f"{server.kernel}/interrupt", {})
    assert "KeyboardInterrupt" in [content.get("ename") for content in cell]
    assert server.printed('printf("%d", kept);') == "7"


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_is_cut_with_a_notice_and_can_be_interrupted(server, flood):
    server.printed("int kept = 7;\n%array int x[1] = 1")
    processes = server.processes()
    before_mib, cell, shown = memory_mib(processes), server.execute(FLOODS[flood]), 0
    for content in cell:
        if content.get("name") == "stdout":
            shown += len(content["text"])
        if "the rest is not shown" in content.get("text", ""):
            break
    assert shown == 8 << 20  # So the server has discarded none.
    expect_bounded_and_interruptible(server, cell, processes, before_mib)


def test_a_kernel_that_prints_for_ever_can_be_interrupted(server):
    server.printed("int kept = 7;\n%array int x[1] = 1")
    processes = server.processes()
    before_mib = memory_mib(processes)
    cell = server.execute(
        f"__global__ void say() {{ for (;;) {LINE} }}\n"
        'puts("started"); fflush(stdout); say<<<1, 32>>>();'
    )
    assert any("started" in content.get("text", "") for content in cell)
    expect_bounded_and_interruptible(server, cell, processes, before_mib)
