"""The installed programs, and the declarations of package/bridge/bridge.h."""

import ctypes
import functools
import os
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from pathlib import Path

from icuda._errors import failure

ON_HOST = -1
MOST_DIMENSIONS = 16


@functools.cache
def find_program() -> Path:
    """Under the prefix that has this package, or in the build of the clone that has it."""
    if chosen := os.environ.get("ICUDA_BINARY"):
        return Path(chosen).resolve()
    for folder in Path(__file__).resolve().parents:
        for program in (folder / "libexec/icuda/icuda", folder / "build/icuda"):
            if program.is_file():
                return program
    raise failure("Unsupported", "icuda's own program is missing: install the package again")


class View(ctypes.Structure):
    _fields_ = [
        ("data", c_uint64),
        ("device", c_int),
        ("rank", c_int),
        ("item_bytes", c_int64),
        ("_shape", c_int64 * MOST_DIMENSIONS),
        ("_stride_bytes", c_int64 * MOST_DIMENSIONS),
    ]

    @classmethod
    def of(
        cls, data: int, device: int, item: int, shape: Sequence[int], strides: Sequence[int] | None
    ) -> "View":
        """With no strides it is dense, by rows."""
        if not strides:
            strides = [item] * len(shape)
            for axis in reversed(range(1, len(shape))):
                strides[axis - 1] = strides[axis] * shape[axis]
        return cls(data, device, len(shape), item, tuple(shape), tuple(strides))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._shape[: self.rank])

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(self._stride_bytes[: self.rank])


class Mapping(ctypes.Structure):
    _fields_ = [
        ("start", c_uint64),
        ("bytes", c_uint64),
        ("device", c_int),
        ("returns_fd", c_int),
        ("key", c_uint64 * 2),
        ("process", c_int),
        ("users", c_int),
    ]


class DlpackType(ctypes.Structure):
    _fields_ = [("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)]


_view, _mapping, _type = POINTER(View), POINTER(Mapping), POINTER(DlpackType)
_PLAIN = {
    "bridge_copy": (c_char_p, _view, _view),
    "bridge_map": (c_char_p, _mapping, c_int, c_bool, POINTER(_mapping)),
    "bridge_release": (None, _mapping),
    "bridge_wait": (None,),
    "bridge_find_device": (c_char_p, c_void_p, POINTER(c_int)),
}
_WITH_PYTHONS_LOCK = {
    "bridge_make_capsule": (ctypes.py_object, _mapping, _view, _type, c_bool),
    "bridge_read_capsule": (c_char_p, ctypes.py_object, _view, _type, POINTER(c_bool)),
}


@functools.cache
def bridge() -> ctypes.CDLL:
    library = ctypes.CDLL(str(find_program().with_name("libicuda-bridge.so")))
    for prototype, table in ((ctypes.CFUNCTYPE, _PLAIN), (ctypes.PYFUNCTYPE, _WITH_PYTHONS_LOCK)):
        for name, types in table.items():
            setattr(library, name, prototype(*types)((name, library)))
    return library


def check(reason: bytes | None, doing: str) -> None:
    if reason:
        raise failure("CudaError", f"{doing}: {reason.decode()}")
