"""Runs a program as a cell. Each verdict is None if icuda was right, and otherwise says why not."""

import re

from tests.client.harness import on_gpu

GIVE_UP_S = 60
GIVE_UP_ON_GPU_S = 12
# Only a position that opens a line is a finding's: others say where something was launched.
QUOTE = re.compile(r"^ *In\[(\d+)\]:(\d+).*", re.MULTILINE)


def _run(kernel, program, full):
    """Returns the result, and the program's lines that it quotes."""
    kernel.ok("%reset")
    heading = "%%check\n" if full else ""
    result = kernel.run(
        heading + program.source, interrupt_after=GIVE_UP_ON_GPU_S if on_gpu() else GIVE_UP_S
    )
    cell = result.reply["execution_count"]
    quoted = [line for number, line in QUOTE.findall(result.text) if int(number) == cell]
    return result, {int(line) - heading.count("\n") for line in quoted}


def missed(kernel, bug):
    result, lines = _run(kernel, bug.program, bug.kind.needs_full_check)
    prose = QUOTE.sub("", result.text)
    if result.ename == bug.kind.ename and lines >= set(bug.lines) and bug.kind.says in prose:
        return None
    wanted = f"{bug.kind.ename} {bug.kind.says}".strip()
    return f"{bug.program.name}: wanted {wanted} at lines {bug.lines}, got\n{result.text}"


def false_alarm(kernel, program, full):
    result, _ = _run(kernel, program, full)
    if result.status == "ok" and not re.search("leak|partial", result.text, re.IGNORECASE):
        return None
    return f"{program.name} is correct, but got\n{result.text}"
