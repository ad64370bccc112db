"""What a failure raises."""

import functools


class _Report(BaseException):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the frames of this package."""
        return f"{type(self).__name__}: {self}".splitlines()


class Error(_Report, Exception):
    """A cell or a launch has failed. Its text is the whole report."""

    @property
    def name(self) -> str:
        """As the manual's page on errors has it, such as "InvalidAccess"."""
        return type(self).__name__

    def __reduce__(self) -> tuple[object, ...]:
        return failure, (self.name, str(self))


@functools.cache
def _class_named(name: str) -> type[BaseException]:
    """A notebook takes an error's `ename` from its class."""
    bases = (_Report, KeyboardInterrupt) if name == "KeyboardInterrupt" else (Error,)
    return type(name, bases, {"__module__": "icuda"})


def failure(name: str, text: str) -> BaseException:
    return _class_named(name)(text)


def misuse(text: str) -> BaseException:
    return failure("UsageError", text)
