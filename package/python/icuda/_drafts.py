"""Drafts of %%icuda cells, from the requests and the comm of kernel/jupyter/drafts.h."""

import contextlib
import itertools
import re
import threading
from functools import partial
from typing import Any, NamedTuple

from icuda._engine import Engine, Message
from icuda._magics import FORWARDED, cell_id_of, engine_text, read_options
from icuda._notebook import notebook

TARGET = "icuda.drafts"
REQUESTS = ("is_complete_request", "complete_request", "inspect_request")
CELL_MAGIC = re.compile(r"(?P<blank>\s*)%%(?P<name>\w+)(?P<line>.*)\n?")
QUOTED_NAME = re.compile(r"[\"'‘`](\w+)[\"'’`]")


class Draft(NamedTuple):
    code: str  # As it was typed.
    text: str  # For the engine.
    inputs: list[str]
    blank_lines: int  # IPython drops those before the magic.

    @classmethod
    def read(cls, code: object) -> "Draft | None":
        """None unless it is a cell of ours."""
        magic = CELL_MAGIC.match(code) if isinstance(code, str) else None
        if not magic or magic["name"] not in ("icuda", *FORWARDED["cell"]):
            return None
        line, cell = magic["line"].strip(), magic.string[magic.end() :].removesuffix("\n") + "\n"
        inputs = read_options(line, "cell")[0] if magic["name"] == "icuda" else []
        text = engine_text(magic["name"], line, cell)
        return cls(magic.string, text, inputs, magic["blank"].count("\n"))

    def own_errors(self, errors: list[Message]) -> list[Message]:
        """The names after -i are declared only when the cell runs, so errors about them go."""
        return [
            error | {"line": error["line"] + self.blank_lines}
            for error in errors
            if set(QUOTED_NAME.findall(error["message"])).isdisjoint(self.inputs)
        ]


class Question(NamedTuple):
    """A draft whose errors an editor awaits."""

    serial: int
    draft: Draft
    comm: Any
    version: object

    def answer(self, errors: list[Message]) -> None:
        self.comm.send({"errors": self.draft.own_errors(errors), "version": self.version})


class Drafts:
    """Messages come on any of the kernel's threads, and errors on a thread of our own."""

    def __init__(self) -> None:
        self.kernel: Any = None
        self.handlers: dict[str, Any] = {}  # The kernel's own.
        self.serials = itertools.count(1)
        self.question: Question | None = None
        self.heard: Engine | None = None
        self.lock = threading.Lock()

    def attach(self, shell: Any) -> None:
        """IPython's hooks are not told of these requests, so ipykernel's handlers are wrapped."""
        self.detach()
        kernel = getattr(shell, "kernel", None)
        if not hasattr(kernel, "comm_manager") or not hasattr(kernel, "shell_handlers"):
            return
        self.kernel = kernel
        self.kernel.comm_manager.register_target(TARGET, self.open_comm)
        for name in REQUESTS:
            self.handlers[name] = self.kernel.shell_handlers[name]
            self.kernel.shell_handlers[name] = partial(self.hear_request, self.handlers[name])

    def detach(self) -> None:
        if self.kernel:
            self.kernel.comm_manager.unregister_target(TARGET, self.open_comm)
            self.kernel.shell_handlers.update(self.handlers)
        self.kernel = self.question = None

    def open_comm(self, comm: Any, message: Message) -> None:
        comm.on_msg(partial(self.hear_comm, comm))

    def hear_comm(self, comm: Any, message: Message) -> None:
        data = message["content"]["data"]
        if self.kernel and (draft := Draft.read(data.get("code"))):
            question = Question(next(self.serials), draft, comm, data.get("version"))
            if not self.offer(draft, data.get("cell_id"), question):
                question.answer([])

    def hear_request(self, handle: Any, stream: Any, ident: Any, request: Message) -> Any:
        """An editor that asks to complete the text that it has sent still wants its errors."""
        if draft := Draft.read(request["content"].get("code")):
            last = self.question
            self.offer(draft, cell_id_of(request), last if last and last.draft == draft else None)
        return handle(stream, ident, request)

    def offer(self, draft: Draft, cell_id: object, question: Question | None) -> bool:
        label = f"In[{self.kernel.shell.execution_count}]"
        request: Message = {"code": draft.text, "label": label, "id": cell_id}
        if question:
            request["version"] = question.serial
        with self.lock:
            self.question = question
            engine = notebook.offer_draft(request)
            if engine and question and engine is not self.heard:
                self.heard = engine
                threading.Thread(target=self.listen, args=[engine], daemon=True).start()
        return engine is not None

    def listen(self, engine: Engine) -> None:
        with contextlib.suppress(OSError):  # The engine has ended.
            while True:
                message, _ = engine.drafts.receive()
                question = self.question
                if question and question.serial == message["version"]:
                    question.answer(message["errors"])


drafts = Drafts()
