"""icuda and ipykernel behind one client, so that both are started and timed alike."""

import contextlib
import queue
import sys
import time

import psutil
import zmq

from tests.client.harness import PATIENCE_S, WITH_PACKAGE, Kernel

RETRY_MS = 1


class Icuda(Kernel):
    """A Kernel whose start has no fixed waits in it.

    `started` is the clock at the launch of the process, and `first_reply_s` counts from there.
    Left alone, the client would try a closed port again only after 100 to 200 ms, and then listen
    to a silent kernel for 200 ms more.
    """

    def __enter__(self):
        try:
            self.started = time.perf_counter()
            self.manager.start_kernel(cwd=str(self.cwd), env=self.env)
            self.client = self.manager.client()
            self.client.context.setsockopt(zmq.RECONNECT_IVL, RETRY_MS)
            self.client.start_channels()
            self.reply(self.client.kernel_info())
            self.first_reply_s = time.perf_counter() - self.started
            self._wait_for_iopub()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _wait_for_iopub(self):
        """What is published before the subscription arrives is lost."""
        while time.perf_counter() - self.started < PATIENCE_S:
            with contextlib.suppress(queue.Empty):
                return self.client.iopub_channel.get_msg(timeout=RETRY_MS / 1e3)
            self.reply(self.client.kernel_info())
        raise TimeoutError("the kernel publishes nothing")

    def timed(self, *cells):
        """The seconds until the last cell has replied and gone idle, and that cell's Result.

        The harness blocks on the sockets, so it wakes as each message arrives.
        """
        start = time.perf_counter()
        for cell in cells[:-1]:
            self.ok(cell)
        result = self.run(cells[-1])
        return time.perf_counter() - start, result

    def seconds_to_print(self, value, *cells):
        seconds, result = self.timed(*cells)
        expect_printed(result, value)
        return seconds

    @property
    def process(self):
        return psutil.Process(self.pid)


class Ipykernel(Icuda):
    def __init__(self, cwd):
        own = {"IPYTHONDIR": cwd / "ipython", "CUPY_CACHE_DIR": cwd / "cupy"}
        super().__init__(cwd, own | WITH_PACKAGE)
        launcher = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        launcher.append("--log-level=ERROR")
        self.manager.kernel_spec.argv = launcher

    def seconds_for_empty_cell(self):
        seconds, result = self.timed("")
        assert result.status == "ok", result
        return seconds


def expect_printed(result, value):
    assert result.status == "ok", result
    assert str(value) in result.stdout.splitlines(), f"wanted {value}, got {result!r}"
