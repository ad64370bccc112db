"""Finds the memory of Python's arrays, by the buffer protocol, DLPack or an array interface."""

import ctypes
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from icuda._array import Array
from icuda._bridge import MOST_DIMENSIONS, ON_HOST, DlpackType, View, bridge
from icuda._errors import misuse
from icuda._types import BY_DLPACK, BY_KIND, BY_NAME, Type

# A buffer's formats, by their kinds in a typestr.
KINDS = {"b": r"\?", "i": "[bhilqn]", "u": "[BHILQNc]", "f": "[efd]", "c": "Z[fd]"}
# Their arrays are immutable, and their DLPack does not say so.
IMMUTABLE = ("jax", "tensorflow")
PYBUF_FULL_RO, PY_BUFFER_WORDS = 0x11C, 10


class Source(NamedTuple):
    view: View
    type: Type
    is_const: bool
    owner: object  # The view holds while this lives.


class Unfit(Exception):
    """Why a protocol does not give an array that icuda can take."""


def make_view(
    data: int, device: int, kind: Type, shape: Sequence[int], strides: Sequence[int] | None
) -> View:
    if len(shape) >= MOST_DIMENSIONS:
        raise Unfit("it has too many dimensions")
    return View.of(data, device, kind.size, shape, strides)


def known(kind: Type | None, value: object, spelled: object) -> Type:
    if not kind:
        raise Unfit(f"icuda has no type for its {getattr(value, 'dtype', spelled)}")
    return kind


def from_buffer(value: Any) -> Source | None:
    try:
        memory = memoryview(value)
    except TypeError:
        return None
    kinds = (kind for kind, codes in KINDS.items() if re.fullmatch(f"[@=<]?{codes}", memory.format))
    kind = known(BY_KIND.get((next(kinds, ""), memory.itemsize)), value, memory.format)
    if memory.suboffsets:
        raise Unfit("its rows lie apart")
    buffer = (ctypes.c_uint64 * PY_BUFFER_WORDS)()
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(memory), buffer, PYBUF_FULL_RO)
    view = make_view(buffer[0], ON_HOST, kind, memory.shape or (), memory.strides)
    ctypes.pythonapi.PyBuffer_Release(buffer)
    return Source(view, kind, memory.readonly, memory)


def from_dlpack(value: Any) -> Source | None:
    if not hasattr(value, "__dlpack__"):
        return None
    try:
        capsule = value.__dlpack__(max_version=(1, 1))
    except TypeError:
        capsule = value.__dlpack__()
    view, kind, is_read_only = View(), DlpackType(), ctypes.c_bool()
    if reason := bridge().bridge_read_capsule(capsule, view, kind, is_read_only):
        raise Unfit(reason.decode())
    found = known(BY_DLPACK.get((kind.code, kind.bits, kind.lanes)), value, "elements")
    return Source(view, found, is_read_only.value, capsule)


def from_interface(value: Any) -> Source | None:
    on_gpu = getattr(value, "__cuda_array_interface__", None)
    interface = on_gpu or getattr(value, "__array_interface__", None)
    if not interface:
        return None
    typestr, data = interface["typestr"], interface["data"]
    if interface.get("mask") is not None or not isinstance(data, tuple):
        raise Unfit("it has a mask, or no memory of its own")
    kind = BY_NAME.get(getattr(getattr(value, "dtype", None), "name", ""))
    kind = kind or BY_KIND.get((typestr[1], int(typestr[2:]) if typestr[2:].isdigit() else 0))
    kind = known(kind if typestr[0] != ">" else None, value, typestr)
    device = ctypes.c_int(ON_HOST)
    if on_gpu and data[0] and bridge().bridge_find_device(data[0], device):
        raise Unfit("its address is not a GPU's")
    view = make_view(data[0], device.value, kind, interface["shape"], interface.get("strides"))
    return Source(view, kind, bool(data[1]), value)


PROTOCOLS: tuple[Callable[[Any], Source | None], ...] = (from_buffer, from_dlpack, from_interface)


def plain_tensor(value: Any) -> Any:
    """PyTorch gives out no tensor that autograd follows, and keeps a sign apart from the memory."""
    if hasattr(value, "is_neg") and (value.is_neg() or value.is_conj()):
        raise Unfit("it is a lazy negation or conjugate: use its resolve_neg() or resolve_conj()")
    return value.detach() if getattr(value, "requires_grad", False) else value


def find_source(label: str, value: object) -> Source:
    if isinstance(value, Array):
        return Source(value._view, value._type, False, value)
    reasons = []
    for protocol in PROTOCOLS:
        try:
            source = protocol(plain_tensor(value))
        except Exception as problem:  # Each library has its own for what it will not give out.
            reasons.append(str(problem))
            continue
        if source:
            view = source.view
            repeats = any(
                n > 1 and not step for n, step in zip(view.shape, view.strides, strict=True)
            )
            is_const = (repeats and all(view.shape)) or type(value).__module__.startswith(IMMUTABLE)
            return source._replace(is_const=source.is_const or is_const)
    kind = type(value).__name__
    reason = reasons[-1] if reasons else f"it is a {kind}, which is neither an array nor a number"
    raise misuse(f"{label} cannot be taken: {reason}")


def span(view: View, period: int) -> tuple[int, int]:
    """Its lowest address and its length, without the axes that step by multiples of `period`."""
    steps = zip(view.shape, view.strides, strict=True)
    reaches = [(n - 1) * step for n, step in steps if not period or step % period]
    return view.data + sum(min(r, 0) for r in reaches), view.item_bytes + sum(map(abs, reaches))


def may_overlap(a: View, b: View) -> bool:
    """Two columns of a matrix do not, since they lie apart within the period of its rows."""
    (low, length), (other_low, other_length) = span(a, 0), span(b, 0)
    if a.device != b.device or not all(a.shape + b.shape):
        return False
    if low + length <= other_low or other_low + other_length <= low:
        return False
    for period in {abs(step) for step in a.strides + b.strides if step}:
        (low, length), (other_low, other_length) = span(a, period), span(b, period)
        if length <= (other_low - low) % period <= period - other_length:
            return False
    return True
