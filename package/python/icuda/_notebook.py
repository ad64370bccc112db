"""The one notebook of this process: its cells, its launches, and the values that they get."""

import atexit
import base64
import ctypes
import itertools
import math
import operator
import os
import struct
import sys
import threading
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

from icuda._array import Array
from icuda._bridge import View, bridge, check
from icuda._engine import Engine, Message, open_returns
from icuda._errors import Error, misuse
from icuda._sources import Source, find_source, may_overlap
from icuda._stand_ins import StandIns
from icuda._types import BY_NAME

NO_KEY = {"address": 0, "serial": 0}
# The struct module's codes for the types that numbers travel in.
CODES = {"bool": "?", "int32": "i", "int64": "q", "uint64": "Q", "float64": "d", "complex128": "d"}


class Notebook:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.returns: tuple[int, int] | None = None
        self.engine: Engine | None = None
        self.folder = ""
        self.runs = itertools.count(1)
        self.stand_ins = StandIns()

    def start(self) -> Engine:
        if not self.engine or self.engine.has_ended:
            self.returns = self.returns or open_returns()
            self.engine, self.folder = Engine(self.returns), os.getcwd()
            self.stand_ins.follow(self.engine)
        return self.engine

    def stop(self) -> None:
        if self.engine:
            self.engine.stop()

    def leave_to_parent(self) -> None:
        """A forked child that uses icuda gets an engine of its own."""
        if self.engine:
            self.engine.abandon()
        for fd in self.returns or ():
            os.close(fd)
        self.lock, self.returns = threading.RLock(), None
        self.inherited, self.engine = (
            self.engine,
            None,
        )  # Its process is not this one's to wait for.

    def ask(self, request: Message) -> Message:
        return self.start().ask(request)[0]

    def borrow(self, request: Message) -> Array | Message:
        answer, fd = self.start().ask(request)
        loan: Message = answer["loan"]
        if not loan["key"]["serial"]:
            return loan
        assert self.returns
        return Array(loan, fd, answer["block_bytes"], self.returns[1], request["ask"] == "lend_new")

    def offer_draft(self, request: Message) -> Engine | None:
        """The engine that took it. None is started, waited for or sent to another folder for it."""
        if not self.lock.acquire(blocking=False):
            return None
        try:
            if not self.engine or self.engine.has_ended or self.folder != os.getcwd():
                return None
            self.engine.ask({"ask": "draft"} | request)
            return self.engine
        except (Error, OSError):  # A draft shows nothing.
            return None
        finally:
            self.lock.release()

    def follow_folder(self) -> None:
        self.start()
        if self.folder != os.getcwd():
            self.folder = os.getcwd()
            self.ask({"ask": "cell", "code": f"%cd -q /proc/{os.getpid()}/cwd", "label": "Python"})


notebook = Notebook()
atexit.register(notebook.stop)
os.register_at_fork(after_in_child=notebook.leave_to_parent)


# Numbers


def type_for(number: object) -> str | None:
    if isinstance(number, bool):
        return "bool"
    if isinstance(number, int):
        return "int32" if -(2**31) <= number < 2**31 else "int64" if number < 2**63 else "uint64"
    return "float64" if isinstance(number, float) else None


def pack_numbers(label: str, value: Any, is_argument: bool) -> tuple[str | None, bytes] | None:
    """Their type and their bytes, unless `value` is none of what a Given holds in place."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic) and value.dtype.name in BY_NAME:
        return value.dtype.name, value.tobytes()
    if is_argument and (isinstance(value, ctypes.Structure) or numpy and type(value) is numpy.void):
        return None, bytes(value)
    if is_argument and value is None:
        return None, b""
    if isinstance(value, complex):
        return "complex128", struct.pack("dd", value.real, value.imag)
    parts = value if is_argument and isinstance(value, tuple) and value else (value,)
    lanes = [each.item() if numpy and isinstance(each, numpy.generic) else each for each in parts]
    names = [type_for(each) or "" for each in lanes]
    if not all(names):
        return None
    name = max(names, key=list(CODES).index)
    try:
        return name, struct.pack(CODES[name] * len(lanes), *lanes)
    except struct.error:
        raise misuse(f"{label} cannot be taken: {value} does not fit in 64 bits") from None


def unpack_numbers(loan: Message) -> Any:
    lanes = [
        n for (n,) in struct.iter_unpack(CODES[loan["type"]], base64.b64decode(loan["number"]))
    ]
    if loan["type"] == "complex128":
        return complex(*lanes)
    return lanes[0] if len(lanes) == 1 else tuple(lanes)


# Arrays


class Copy(NamedTuple):
    """One of Python's arrays, and the engine's copy of it."""

    label: str
    source: Source
    array: Array

    @property
    def view(self) -> View:
        """The copy, in the shape of its source."""
        own = self.array._view
        return View.of(own.data, own.device, own.item_bytes, self.source.view.shape, None)


class Inputs:
    """The values of one cell or one launch."""

    def __init__(self, are_arguments: bool) -> None:
        self.are_arguments = are_arguments
        self.givens: list[Message] = []
        self.shared: list[tuple[str, Array]] = []
        self.copies: list[Copy] = []

    def add_plain(self, name: str, value: object, is_assigned: bool = False) -> bool:
        """False for all but a number or an Array that can go as it is."""
        if isinstance(value, Array) and value._is_whole:
            self.shared.append((name, value))
            self.give(name, value.dtype, key=value._key)
        elif numbers := pack_numbers(name, value, self.are_arguments):
            text = base64.b64encode(numbers[1]).decode()
            self.give(name, numbers[0], bytes=text, is_const=not is_assigned)
        else:
            return False
        return True

    def add_copy(self, name: str, value: object, label: str) -> None:
        source = find_source(label, value)
        key = self.copy_in(name, source)._key
        self.give(name, source.type.name, key=key, is_const=source.is_const)

    def give(self, name: str, kind: str | None, **members: object) -> None:
        given = {"name": name, "type": kind, "key": NO_KEY, "bytes": "", "is_const": False}
        self.givens.append(given | members)

    def copy_in(self, name: str, source: Source) -> Array:
        view = source.view
        for copy in self.copies:
            if (bytes(copy.source.view), copy.source.type) == (bytes(view), source.type):
                return copy.array
        is_flat = self.are_arguments or not view.rank
        request = {
            "ask": "lend_new",
            "lend_new.name": name,
            "lend_new.is_argument": self.are_arguments,
            "lend_new.type": source.type.name,
            "lend_new.shape": [math.prod(view.shape)] if is_flat else view.shape,
            "lend_new.device": view.device,
        }
        array = notebook.borrow(request)
        assert isinstance(array, Array)
        self.copies.append(copy := Copy(name, source, array))
        check(bridge().bridge_copy(copy.view, view), f"copying {name}")
        return array

    def were_freed(self, answer: Message) -> bool:
        """If the notebook has freed an Array, it is Python's alone, and goes as any other array."""
        for _, array in self.shared:
            array._is_whole &= array._key["serial"] not in answer["serials"]
        return bool(answer["serials"])

    def copy_out(self) -> None:
        if not self.copies or notebook.start().has_ended:
            return
        keys = [copy.array._key for copy in self.copies]
        serials = notebook.ask({"ask": "written", "loans": keys})["serials"]
        written = [c for c in self.copies if c.array._key["serial"] in serials]
        written = [copy for copy in written if not copy.source.is_const]
        views = [(label, array._view) for label, array in self.shared]
        views += [(copy.label, copy.source.view) for copy in self.copies]
        for copy, (label, view) in itertools.product(written, views):
            if view is not copy.source.view and may_overlap(copy.source.view, view):
                raise misuse(
                    f"{copy.label} and {label} share memory, and each was copied, so Python's "
                    "arrays are as they were. Pass one that holds both, and index into it."
                )
        for copy in written:
            check(bridge().bridge_copy(copy.source.view, copy.view), f"copying {copy.label} back")

    def release(self) -> None:
        """At once, since a traceback would keep the copies alive."""
        for copy in self.copies:
            copy.array._finalizer()
        self.copies.clear()


def with_inputs(
    fill: Callable[[Inputs], None], use: Callable[[Inputs], bool], are_arguments: bool
) -> None:
    """`use` returns False if it must be tried again. Launches that came before an error count."""
    with notebook.lock:
        notebook.start()
        bridge().bridge_wait()
        is_done = False
        while not is_done:
            inputs = Inputs(are_arguments)
            try:
                fill(inputs)
                try:
                    is_done = use(inputs)
                except Error:
                    inputs.copy_out()
                    raise
                inputs.copy_out()
            finally:
                inputs.release()


# The interface


def run_cell(
    code: str,
    values: Mapping[str, object],
    outputs: Collection[str] = (),
    label: str | None = None,
    **members: object,
) -> None:
    """`members` go into the request: the cell's `id`, and whether it `is_whole_cell`."""

    def fill(inputs: Inputs) -> None:
        notebook.follow_folder()
        for name, value in values.items():
            if not inputs.add_plain(name, value, name in outputs):
                inputs.add_copy(name, value, name)

    def use(inputs: Inputs) -> bool:
        if values and inputs.were_freed(notebook.ask({"ask": "give", "give": inputs.givens})):
            return False
        own_label = label or f"run[{next(notebook.runs)}]"
        notebook.ask({"ask": "cell", "code": code, "label": own_label} | members)
        return True

    with_inputs(fill, use, are_arguments=False)


def run(text: str, /, **values: object) -> None:
    """Runs a cell, as %%icuda does. Each keyword is an array or a number for it, as from -i."""
    if not isinstance(text, str):
        raise TypeError(f"a cell is a str, not a {type(text).__name__}")
    run_cell(text, values)


def array(name: str) -> Any:
    """A named array as an icuda.Array, or a number as a Python number, as from -o."""
    with notebook.lock:
        found = notebook.borrow({"ask": "collect", "name": str(name)})
    return found if isinstance(found, Array) else unpack_numbers(found)


def read_sizes(what: str, given: Any, most: int) -> list[int]:
    try:
        sizes = [*map(operator.index, given if isinstance(given, tuple | list) else [given])]
    except TypeError:
        sizes = []
    if not 1 <= len(sizes) <= most or not all(0 <= size < 2**32 for size in sizes):
        count = "a whole number, or up to three" if most > 1 else "a whole number"
        raise misuse(f"a launch's {what} is {count}, from 0 to 2**32 - 1, and not {given!r}")
    return sizes + [1] * (most - len(sizes))


class Kernel:
    """One of the notebook's kernels. It follows edits: each launch is of the newest definition."""

    def __init__(self, name: str) -> None:
        self.name = str(name)

    def __repr__(self) -> str:
        return f"icuda.kernel({self.name!r})"

    def __call__(self, *arguments: object) -> None:
        raise misuse(f"a launch needs its sizes: {self!r}[grid, block](...)")

    def _fill(self, arguments: tuple[object, ...], inputs: Inputs) -> None:
        """The engine words most refusals, so the parameters' names are asked for only at need."""
        names: list[str] = []
        for place, value in enumerate(arguments):
            if inputs.add_plain(f"argument {place + 1}", value):
                continue
            names = names or notebook.ask({"ask": "parameters", "name": self.name})["names"].split(
                ","
            )
            name = "".join(names[place : place + 1]) or str(place + 1)
            inputs.add_copy(name, value, f"{self.name}'s parameter {name}")

    def __getitem__(self, sizes: tuple[Any, ...]) -> Callable[..., None]:
        if not isinstance(sizes, tuple) or len(sizes) not in (2, 3):
            raise misuse("a launch's sizes are [grid, block] or [grid, block, shared_bytes]")
        call = {
            "kernel": self.name,
            "grid": read_sizes("grid", sizes[0], 3),
            "block": read_sizes("block", sizes[1], 3),
            "shared_bytes": read_sizes("shared_bytes", (*sizes, 0)[2], 1)[0],
        }

        def use(inputs: Inputs) -> bool:
            launch = call | {"arguments": inputs.givens}
            request = {"ask": "call", "call.launch": launch, "call.check": 0}
            return not inputs.were_freed(notebook.ask(request))

        def launch(*arguments: object) -> None:
            with_inputs(partial(self._fill, arguments), use, are_arguments=True)

        return launch


def kernel(name: str) -> Kernel:
    """For `kernel("k")[grid, block, shared_bytes](*arguments)`: a checked launch."""
    return Kernel(name)
