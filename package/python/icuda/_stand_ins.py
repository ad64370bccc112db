"""With no GPU, Python's shell commands get the CUDA C kernel's stand-in for nvcc."""

import os

from icuda._engine import Engine


class StandIns:
    """Each entry leads one of the environment's lists, as in kernel/magics/nvcc/stand_ins.h."""

    def __init__(self) -> None:
        self.entries: dict[str, str] = {}

    def install(self, engine: Engine) -> None:
        self.remove()
        self.entries = engine.ask({"ask": "stand_ins"})[0]
        for name, entry in self.entries.items():
            os.environ[name] = ":".join(filter(None, (entry, os.environ.get(name))))

    def follow(self, engine: Engine) -> None:
        """Their folder goes with the engine that made it."""
        if self.entries:
            self.install(engine)

    def remove(self) -> None:
        for name, entry in self.entries.items():
            if rest := [each for each in os.environ.pop(name, entry).split(":") if each != entry]:
                os.environ[name] = ":".join(rest)
        self.entries = {}
