"""Teaches papermill to write an icuda notebook's parameters, as `%set` lines.

Only the kernel knows the type that a notebook gave to a name, so this just spells the values.

papermill has no entry point for translators. It imports those of engines as it starts, so the
package offers papermill's own engine under the name "icuda", from this module.
"""

# papermill has no type annotations.
# mypy: disable-error-code="import-untyped, import-not-found, misc"

import math
import re
from collections.abc import Mapping

from papermill.engines import NBClientEngine
from papermill.exceptions import PapermillException
from papermill.models import Parameter
from papermill.translators import Translator, papermill_translators

__all__ = ["NBClientEngine"]

ESCAPES = {'"': r"\"", "\\": r"\\", "\n": r"\n", "\t": r"\t"}
HELP = r"\s*(?://\s*(?P<help>.*))?"
DECLARATIONS = (
    re.compile(r"(?P<type>#define)\s+(?P<name>\w+)\s+(?P<value>.+?)" + HELP),
    re.compile(
        r"(?P<type>\w[\w\s:<>,*]*[\s*>])(?P<name>\w+)(?:\[\w*\])*"
        r"\s*(?:=\s*|(?=[({]))(?P<value>.+?);" + HELP
    ),
)


def spell_character(character: str) -> str:
    if character == "\0":
        raise ValueError("a C string cannot hold a NUL")
    if character in ESCAPES:
        return ESCAPES[character]
    if character.isprintable():
        return character
    # Octal, since a hexadecimal escape would swallow the digits after it.
    return "".join(f"\\{byte:03o}" for byte in character.encode())


def spell_integer(value: int) -> str:
    if not -(2**63) <= value < 2**64:
        raise ValueError(f"{value} does not fit in 64 bits")
    if value == -(2**63):
        return "INT64_MIN"  # As a literal, its digits would overflow before the sign applied.
    return f"{value}u" if value >= 2**63 else str(value)


def spell_float(value: float) -> str:
    if math.isnan(value):
        return "NAN"
    return str(value).replace("inf", "INFINITY")


def spell(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case int():
            return spell_integer(value)
        case float():
            return spell_float(value)
        case str():
            return '"' + "".join(map(spell_character, value)) + '"'
        case list() | tuple():
            return "{" + ", ".join(map(spell, value)) + "}"
    raise ValueError(f"{value!r} is not a number, a truth value, a string or a list")


def set_line(name: str, value: object) -> str:
    try:
        if not str(name).isidentifier():
            raise ValueError("that is not a name in C")
        return f"%set {name} = {spell(value)}\n"
    except ValueError as problem:
        raise PapermillException(f"Cannot set the parameter {name!r}: {problem}") from None


class CudaTranslator(Translator):
    @classmethod
    def codify(cls, parameters: Mapping[str, object], comment: str = "Parameters") -> str:
        return f"// {comment}\n" + "".join(set_line(*pair) for pair in parameters.items())

    @classmethod
    def inspect(cls, parameters_cell: Mapping[str, str]) -> list[Parameter]:
        """For --help-notebook and the warning of unknown names: declarations that fill a line."""
        lines = (line.strip() for line in parameters_cell["source"].splitlines())
        matches = (pattern.fullmatch(line) for line in lines for pattern in DECLARATIONS)
        return [
            Parameter(match["name"], match["type"].strip(), match["value"], match["help"] or "")
            for match in matches
            if match
        ]


# papermill asks by the kernel's name and then by the language, which covers a renamed kernelspec.
for key in ("icuda", "cuda-cpp"):
    papermill_translators.register(key, CudaTranslator)
