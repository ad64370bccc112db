"""What a failure raises."""

import functools
from collections.abc import Sequence


class _Report(BaseException):
    _stressed: Sequence[str] = ()  # The engine's lines for a notebook, with ANSI codes.

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the frames of this package."""
        return list(self._stressed) or f"{type(self).__name__}: {self}".splitlines()


class Error(_Report, Exception):
    """A cell or a launch has failed. Its text is the whole report."""

    @property
    def name(self) -> str:
        """As the manual's page on errors has it, such as "InvalidAccess"."""
        return type(self).__name__

    def __reduce__(self) -> tuple[object, ...]:
        return failure, (self.name, str(self), self._stressed)


@functools.cache
def _class_named(name: str) -> type[_Report]:
    """A notebook takes an error's `ename` from its class."""
    bases = (_Report, KeyboardInterrupt) if name == "KeyboardInterrupt" else (Error,)
    return type(name, bases, {"__module__": "icuda"})


def failure(name: str, text: str, stressed: Sequence[str] = ()) -> BaseException:
    error = _class_named(name)(text)
    error._stressed = stressed
    return error


def misuse(text: str) -> BaseException:
    return failure("UsageError", text)
