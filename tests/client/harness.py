"""A running icuda, driven through the real jupyter_client."""

import contextlib
import functools
import json
import os
import queue
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from jupyter_client.connect import port_names
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("ICUDA_BINARY", ROOT / "build/icuda")).resolve()
# For an interpreter that is to import the checkout's Python package.
WITH_PACKAGE = {
    "PYTHONPATH": f"{ROOT}/package/python:{os.environ.get('PYTHONPATH', '')}".rstrip(":"),
    "ICUDA_BINARY": str(BINARY),
}
PATIENCE_S = 120
POLL_S = 0.05
# Below those that the system gives to nbconvert and its like.
UNASSIGNED_PORTS = range(20000, 32768)

DISPLAY_TYPES = ("display_data", "update_display_data", "execute_result")
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
GPU_PROBE = "import ctypes; raise SystemExit(ctypes.CDLL('libcuda.so.1').cuInit(0))"


@functools.cache
def on_gpu():
    """Whether cells run on a GPU. Asks the driver, so that a fault of icuda's skips no test."""
    choice = os.environ.get("ICUDA_DEVICE", "auto")
    if choice != "auto":
        return choice == "gpu"
    return subprocess.run([sys.executable, "-c", GPU_PROBE], capture_output=True).returncode == 0


@dataclass
class Result:
    """One execute request: its reply's content, and its iopub messages in order."""

    reply: dict = field(default_factory=dict)
    messages: list = field(default_factory=list)

    @property
    def status(self):
        return self.reply["status"]

    @property
    def ename(self):
        """Empty unless the cell failed."""
        return self.reply.get("ename", "")

    @property
    def stdout(self):
        return self._stream("stdout")

    @property
    def stderr(self):
        return self._stream("stderr")

    @property
    def displays(self):
        """The content (`data` and `metadata`) of each display and of the cell's result."""
        return self.contents(*DISPLAY_TYPES)

    @property
    def value(self):
        """The plain text of the cell's result, or None."""
        results = self.contents("execute_result")
        return results[-1]["data"]["text/plain"] if results else None

    @property
    def metadata(self):
        """`metadata.icuda` of all the displays, merged."""
        parts = (display["metadata"].get("icuda", {}) for display in self.displays)
        return {key: value for part in parts for key, value in part.items()}

    @property
    def text(self):
        """All that a plain-text client shows, errors included, without colours."""
        return COLOUR_CODE.sub("", "".join(map(_shown, self.messages)))

    def contents(self, *types):
        return [message["content"] for message in self.messages if message["msg_type"] in types]

    def _stream(self, name):
        return "".join(part["text"] for part in self.contents("stream") if part["name"] == name)

    def __repr__(self):
        return f"<{self.ename or self.reply.get('status')}: {self.text!r}>"


def _shown(message):
    content = message["content"]
    if message["msg_type"] == "stream":
        return content["text"]
    if message["msg_type"] == "error":
        return "".join(f"{line}\n" for line in [content["evalue"], *content["traceback"]])
    if message["msg_type"] in DISPLAY_TYPES:
        return content["data"].get("text/plain", "") + "\n"
    return ""


def _answers(message, request):
    return message["parent_header"].get("msg_id") == request


def _is_idle(message):
    return message["content"].get("execution_state") == "idle"


def _works_in_background(process):
    try:
        is_compiler = "c++-header" in process.cmdline()
        return is_compiler and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Kernel:
    """A context manager. `client` and `manager` are jupyter_client's own objects.

    `env` is laid over this process's environment; a value of None removes a variable.
    """

    stop_on_error = True

    def __init__(self, cwd, env=None, interrupt_mode="message"):
        self.cwd = Path(cwd)
        merged = os.environ | (env or {})
        self.env = {name: str(value) for name, value in merged.items() if value is not None}
        self._held = contextlib.ExitStack()
        home = self._held.enter_context(tempfile.TemporaryDirectory(prefix="icuda-spec-"))
        spec = {
            "argv": [str(BINARY), "kernel", "-f", "{connection_file}"],
            "display_name": "CUDA C",
            "language": "cuda-cpp",
            "interrupt_mode": interrupt_mode,
        }
        folder = Path(home, "icuda")
        folder.mkdir()
        (folder / "kernel.json").write_text(json.dumps(spec))
        specs = KernelSpecManager(kernel_dirs=[home])
        ports = {name: self._reserve_port() for name in port_names}
        self.manager = KernelManager(
            kernel_name="icuda", kernel_spec_manager=specs, cache_ports=False, **ports
        )
        self.client = None

    def _reserve_port(self):
        """jupyter_client lets go of the ports that it picks, so two workers can pick the same.

        This socket never listens, so the kernel can bind its port, though no other holder can.
        """
        holder = self._held.enter_context(socket.socket())
        for port in random.SystemRandom().choices(UNASSIGNED_PORTS, k=20):
            with contextlib.suppress(OSError):
                holder.bind(("127.0.0.1", port))
                holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                return port
        raise OSError("no port is free")

    def __enter__(self):
        try:
            self.manager.start_kernel(cwd=str(self.cwd), env=self.env)
            self.client = self.manager.client()
            self.client.start_channels()
            self.client.wait_for_ready(timeout=PATIENCE_S)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.client:
            self.client.stop_channels()
        if self.manager.has_kernel:
            # Asked rather than killed, since a leak check runs only on the way out of main.
            self.manager.shutdown_kernel()
        self._held.close()

    @property
    def pid(self):
        return self.manager.provisioner.pid

    def run(self, code, *, inputs=(), interrupt_after=None, interrupt_on=None, **options):
        """Executes a cell and returns its Result, whether or not it fails.

        `inputs` answer its prompts. It is interrupted `interrupt_after` seconds from now, or once
        it has printed the text `interrupt_on`. `options` are fields of the execute request.
        """
        defaults = {"allow_stdin": bool(inputs), "stop_on_error": self.stop_on_error}
        request = self.client.execute(code, **defaults | options)
        return self.collect(request, inputs, interrupt_after, interrupt_on)

    def run_in(self, cell_id, code):
        """Like run, in a cell that the client knows by `cell_id`, as JupyterLab does."""
        content = {"code": code, "silent": False, "store_history": True, "allow_stdin": False}
        content["stop_on_error"] = self.stop_on_error
        message = self.client.session.msg("execute_request", content, metadata={"cellId": cell_id})
        self.client.shell_channel.send(message)
        return self.collect(message["header"]["msg_id"])

    def draft(self, code):
        """Sends a draft as the editor's extension does, and waits for its errors."""
        comm, version = uuid.uuid4().hex, uuid.uuid4().hex

        def send(kind, **content):
            request = self.client.session.msg(kind, content | {"comm_id": comm})
            self.client.shell_channel.send(request)
            return request["header"]["msg_id"]

        opening = send("comm_open", target_name="icuda.drafts", data={})
        while True:
            message = self.client.iopub_channel.get_msg(timeout=PATIENCE_S)
            if _answers(message, opening) and _is_idle(message):
                send("comm_msg", data={"code": code, "version": version})
            if message["msg_type"] == "comm_msg":
                assert message["content"]["data"]["version"] == version
                return message["content"]["data"]["errors"]
            assert message["msg_type"] in ("status", "comm_close"), message

    def ok(self, code, **options):
        """Like run, for a cell that must succeed."""
        result = self.run(code, **options)
        assert result.status == "ok", result.text
        return result

    def fails(self, ename, code, **options):
        """Like run, for a cell that must fail with this ename."""
        result = self.run(code, **options)
        assert result.ename == ename, f"wanted {ename}, got {result!r}"
        return result

    def await_precompiling(self):
        """Waits for the headers that the kernel makes in the background."""
        deadline = time.monotonic() + PATIENCE_S
        while any(map(_works_in_background, psutil.Process(self.pid).children())):
            assert time.monotonic() < deadline, "the headers were never made"
            time.sleep(POLL_S)

    def interrupt(self):
        self.manager.interrupt_kernel()

    def collect(self, request, inputs=(), interrupt_after=None, interrupt_on=None):
        """Waits for the end of a request that was sent through `client`."""
        result, answers, start = Result(), list(inputs), time.monotonic()
        while not (result.messages and _is_idle(result.messages[-1])):
            elapsed = time.monotonic() - start
            assert elapsed < PATIENCE_S, f"the cell never ended; so far: {result.text!r}"
            if (interrupt_after is not None and elapsed >= interrupt_after) or (
                interrupt_on is not None and interrupt_on in result.text
            ):
                interrupt_after = interrupt_on = None
                self.interrupt()
            if answers and self.client.stdin_channel.msg_ready():
                self.client.get_stdin_msg()
                self.client.input(answers.pop(0))
            try:
                message = self.client.iopub_channel.get_msg(timeout=POLL_S)
            except queue.Empty:
                assert self.manager.is_alive(), f"the kernel died; so far: {result.text!r}"
                continue
            if _answers(message, request):
                result.messages.append(message)
        result.reply = self.reply(request)
        return result

    def reply(self, request):
        """The content of the shell channel's reply to this request."""
        while True:
            message = self.client.shell_channel.get_msg(timeout=PATIENCE_S)
            if _answers(message, request):
                return message["content"]
