"""icuda.Array: memory that the engine has lent to Python."""

import ctypes
import math
import os
import weakref
from types import SimpleNamespace
from typing import Any

from icuda._bridge import ON_HOST, DlpackType, Mapping, View, bridge, check
from icuda._types import BY_NAME

DL_CPU, DL_CUDA = 1, 2


class Array:
    """A named array's own memory, for torch.from_dlpack, cupy.asarray, numpy.asarray and their kin.

    It stays valid for as long as it or anything made from it lives.
    """

    def __init__(
        self, loan: dict[str, Any], fd: int, block_bytes: int, returns_fd: int, is_copy: bool
    ) -> None:
        self._key: dict[str, int] = loan["key"]
        self._is_whole: bool = loan["is_whole"]  # And the notebook has not freed it.
        self._type = BY_NAME[loan["type"]]
        key = (self._key["address"], self._key["serial"])
        wanted = Mapping(0, block_bytes, loan["device"], returns_fd, key)
        self._mapping = ctypes.POINTER(Mapping)()
        reason = bridge().bridge_map(wanted, fd, is_copy, ctypes.byref(self._mapping))
        if fd >= 0:
            os.close(fd)
        check(reason, "Python cannot map the array")
        self._finalizer = weakref.finalize(self, bridge().bridge_release, self._mapping)
        self._finalizer.atexit = False
        shape, strides = loan["shape"][: loan["rank"]], loan["stride_bytes"][: loan["rank"]]
        data = self._mapping.contents.start + loan["offset"]
        self._view = View.of(data, loan["device"], self._type.size, shape, strides)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> str:
        """NumPy's and PyTorch's name for it, such as "float32"."""
        return self._type.name

    @property
    def device(self) -> str:
        return "cpu" if self._view.device == ON_HOST else f"cuda:{self._view.device}"

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"icuda.Array(shape={self.shape}, dtype={self.dtype!r}, device={self.device!r})"

    def __reduce__(self) -> tuple[object, ...]:
        raise TypeError("an icuda.Array is shared memory: copy or pickle numpy.array(it)")

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DL_CPU, 0) if self._view.device == ON_HOST else (DL_CUDA, self._view.device)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """No stream has to wait: the engine's work is done when a cell or a launch returns."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("an icuda.Array gives only its own memory; numpy.array copies it")
        kind = DlpackType(self._type.dlpack_code, 8 * self._type.size, 1)
        is_versioned = max_version is not None and max_version[0] >= 1
        return bridge().bridge_make_capsule(self._mapping, self._view, kind, is_versioned)

    def _interface(self) -> dict[str, object]:
        view = self._view
        dense = View.of(0, view.device, view.item_bytes, view.shape, None)
        return {
            "version": 3,
            "data": (view.data, False),
            "shape": view.shape,
            "strides": None if view.strides == dense.strides else view.strides,
            "typestr": self._type.typestr,
        }

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        if self._view.device == ON_HOST:
            raise AttributeError("an array of the CPU device has no __cuda_array_interface__")
        return self._interface() | ({} if self.size else {"data": (0, False)})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """The memory itself on the CPU device, and a copy from a GPU."""
        import numpy

        if self._type.kind == "V":
            import ml_dtypes  # noqa: F401 (It gives NumPy these types.)
        if self._view.device == ON_HOST:
            holder = SimpleNamespace(__array_interface__=self._interface(), array=self)
            host = numpy.asarray(holder).view(self.dtype)
        elif copy is False:
            raise ValueError("NumPy cannot use a GPU's memory without a copy")
        else:
            host = numpy.empty(self.shape, self.dtype)
            to = View.of(host.ctypes.data, ON_HOST, host.itemsize, self.shape, None)
            check(bridge().bridge_copy(to, self._view), "copying to the host")
            copy = None
        return host.astype(host.dtype if dtype is None else dtype, copy=bool(copy))
