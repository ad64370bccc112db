"""The engine's process, and the messages of kernel/cli/serve.h."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterator
from types import FrameType
from typing import Any

from icuda._bridge import find_program
from icuda._errors import failure, misuse

Message = dict[str, Any]
LENGTH = struct.Struct("I")
RETURNS_BYTES = 1 << 20
PATIENCE_S = 10


def running_shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


class Result:
    def __init__(self, bundle: Message) -> None:
        self.bundle = bundle

    def __repr__(self) -> str:
        return str(self.bundle["data"].get("text/plain", ""))

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> object:
        return self.bundle["data"], self.bundle.get("metadata", {})


class Listener:
    """Shows what one request gives. A terminal gets no pictures, nor frames of an animation."""

    def __init__(self, is_whole_cell: bool) -> None:
        self.is_whole_cell = is_whole_cell
        self.display_ids: dict[str, str] = {}

    def hear(self, message: Message) -> None:
        if "stream" in message:
            print(message["text"], end="", file=getattr(sys, message["stream"]), flush=True)
        elif hasattr(running_shell(), "kernel"):
            self.publish(running_shell(), message["show"], message["is_result"], message["frame"])
        elif not message["frame"]:
            self.print_text(message["show"])

    def print_text(self, bundle: Message) -> None:
        is_notice = "notice" in bundle["metadata"].get("icuda", {})
        if text := bundle["data"].get("text/plain"):
            print(text.rstrip("\n"), file=sys.stderr if is_notice else sys.stdout, flush=True)

    def publish(self, shell: Any, bundle: Message, is_result: bool, frame: str | None) -> None:
        if is_result and self.is_whole_cell:
            shell.displayhook(Result(bundle))
            return
        options: Message = {"update": frame in self.display_ids}
        if frame:
            display_id = self.display_ids.setdefault(frame, uuid.uuid4().hex)
            options["transient"] = {"display_id": display_id}
        shell.display_pub.publish(bundle["data"], bundle.get("metadata", {}), **options)


class Channel:
    """One end of a channel of runtime/shared/channel.h."""

    def __init__(self, end: socket.socket) -> None:
        self.end = end
        end.settimeout(None)

    def send(self, message: Message) -> None:
        try:
            text = json.dumps(message, ensure_ascii=False).encode()
        except UnicodeEncodeError as problem:
            raise misuse(f"the text is not Unicode: {problem.reason}") from None
        self.end.sendall(LENGTH.pack(len(text)) + text, socket.MSG_NOSIGNAL)

    def read(self, size: int, start: bytes = b"") -> bytes:
        while len(start) < size:
            if not (more := self.end.recv(size - len(start), socket.MSG_WAITALL)):
                raise ConnectionError
            start += more
        return start

    def receive(self) -> tuple[Message, int]:
        room = socket.CMSG_SPACE(LENGTH.size)
        start, extras, _, _ = self.end.recvmsg(LENGTH.size, room, socket.MSG_CMSG_CLOEXEC)
        fd = LENGTH.unpack(extras[0][2])[0] if extras and extras[0][2] else -1
        return json.loads(self.read(*LENGTH.unpack(self.read(LENGTH.size, start)))), fd


class Engine:
    """It ends when this process's ends of its sockets are closed, however that comes about."""

    def __init__(self, returns: tuple[int, int]) -> None:
        ours, theirs = socket.socketpair()
        our_drafts, their_drafts = socket.socketpair()
        self.channel, self.drafts = Channel(ours), Channel(our_drafts)
        self.alarm, self.interrupts = socket.socketpair()
        descriptors = [theirs.fileno(), self.interrupts.fileno(), returns[0], their_drafts.fileno()]
        with theirs, their_drafts:
            self.process = subprocess.Popen(
                [find_program(), "serve", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                start_new_session=True,  # A client's SIGINT goes to Python's whole group.
            )
        self.is_interrupted = self.is_prompting = False

    def abandon(self) -> None:
        for end in (self.channel.end, self.drafts.end, self.alarm, self.interrupts):
            end.close()

    def stop(self) -> None:
        self.abandon()
        try:
            self.process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    @property
    def has_ended(self) -> bool:
        return self.channel.end.fileno() < 0

    def interrupt(self) -> None:
        if not self.is_interrupted:
            self.is_interrupted = True
            self.alarm.send(b"!")

    @contextlib.contextmanager
    def passing_on_interrupts(self) -> Iterator[None]:
        """An exception from a signal's handler could strike in the middle of a message."""
        previous = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or not callable(previous):
            yield
            return

        def handle(number: int, frame: FrameType | None) -> None:
            try:
                previous(number, frame)
            except KeyboardInterrupt:
                self.interrupt()
                if self.is_prompting:
                    raise

        signal.signal(signal.SIGINT, handle)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

    def read_line(self) -> str | None:
        try:
            self.is_prompting = True
            return None if self.is_interrupted else input()
        except (EOFError, KeyboardInterrupt, NotImplementedError, OSError):
            return None
        finally:
            self.is_prompting = False

    def await_reply(self, listener: Listener | None) -> tuple[Message, int]:
        while True:
            message, fd = self.channel.receive()
            if "input" in message:
                self.channel.send({"line": self.read_line()})
            elif "answer" in message or "error" in message:
                return message, fd
            elif listener:
                listener.hear(message)

    def exchange(self, request: Message) -> tuple[Message, int]:
        self.channel.send(request)
        try:
            return self.await_reply(Listener(request.get("is_whole_cell", False)))
        except BaseException:  # Such as a test's timeout. The next request must find it idle.
            self.interrupt()
            self.await_reply(None)
            raise

    def ask(self, request: Message) -> tuple[Message, int]:
        """The answer, and the descriptor that came with it or -1."""
        try:
            with self.passing_on_interrupts():
                reply, fd = self.exchange(request)
        except ConnectionError:
            self.stop()
            lost = (
                "icuda's engine has ended, and its definitions with it. The next cell starts anew"
            )
            raise failure("HostCrash", lost) from None
        finally:
            was_interrupted, self.is_interrupted = self.is_interrupted, False
            if was_interrupted and not self.has_ended:
                self.interrupts.recv(1)
        if was_interrupted and reply.get("error") != "KeyboardInterrupt":
            raise failure("KeyboardInterrupt", reply.get("text", "the cell was interrupted"))
        if "error" in reply:
            raise failure(reply["error"], reply["text"], reply["traceback"])
        return reply["answer"], fd


def open_returns() -> tuple[int, int]:
    """The pipe for loans that have ended. Arrays outlive engines, so it lasts with the process."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(OSError):
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, RETURNS_BYTES)
    return reader, writer
