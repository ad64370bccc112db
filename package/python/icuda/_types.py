"""The types of number that arrays hold, by NumPy's names for them."""

from typing import NamedTuple


class Type(NamedTuple):
    name: str
    dlpack_code: int
    size: int
    kind: str  # In a typestr of the array interfaces, where V is for those that NumPy lacks.

    @property
    def typestr(self) -> str:
        return f"{'<' if self.size > 1 else '|'}{self.kind}{self.size}"


_ALL = [
    Type("bool", 6, 1, "b"),
    *(Type(f"int{8 * size}", 0, size, "i") for size in (1, 2, 4, 8)),
    *(Type(f"uint{8 * size}", 1, size, "u") for size in (1, 2, 4, 8)),
    *(Type(f"float{8 * size}", 2, size, "f") for size in (2, 4, 8)),
    *(Type(f"complex{8 * size}", 5, size, "c") for size in (8, 16)),
    Type("bfloat16", 4, 2, "V"),
    Type("float8_e4m3fn", 10, 1, "V"),
    Type("float8_e5m2", 12, 1, "V"),
    Type("float8_e8m0fnu", 14, 1, "V"),
]
BY_NAME = {each.name: each for each in _ALL}
BY_DLPACK = {(each.dlpack_code, 8 * each.size, 1): each for each in _ALL}
BY_KIND = {(each.kind, each.size): each for each in _ALL if each.kind != "V"}
