"""The same programs, built by nvcc into one binary and run under compute-sanitizer."""

import functools
import os
import re
import signal
import subprocess

from tests.bench import nvcc
from tests.planted.programs import HOST_MARK

TOOLS = ("memcheck", "racecheck", "synccheck", "initcheck")
GIVE_UP_S = 20
SUMMARY = re.compile(r"(?:ERROR|RACECHECK) SUMMARY: (\d+)")
FINISHED = "every program returned"


def _in_namespace(program):
    lines = ["" if line.startswith("#include") else line for line in program.lines]
    lines[lines.index(HOST_MARK)] = "void run() {"
    body = "\n".join(lines)
    return f'namespace {program.name} {{\n#line 1 "{program.name}.cu"\n{body}\n}} }}'


def build(folder, programs):
    """The binary runs the programs that its arguments name."""
    includes = {line for p in programs for line in p.lines if line.startswith("#include")}
    includes |= {"#include <assert.h>", "#include <string.h>"}
    definitions = "\n".join([*sorted(includes), *map(_in_namespace, programs)])
    calls = "".join(f'if (!strcmp(*argv, "{p.name}")) {p.name}::run();\n' for p in programs)
    main = f'while (*++argv) {{\n{calls}}}\nputs("{FINISHED}");'
    return nvcc.build(folder, definitions, main, flags=["-lineinfo", "-w"])


@functools.cache
def _options(tool):
    """Only the newer releases can follow shared memory in initcheck, and only if asked."""
    option = "--initcheck-address-space"
    if tool == "initcheck" and option in nvcc.run(nvcc.sanitizer(), "--help"):
        return [option, "all"]
    return []


def _output(argv):
    """Gives up on a run that hangs, as one with a divergent barrier may."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(argv, start_new_session=True, **pipes) as process:
        try:
            return process.communicate(timeout=GIVE_UP_S)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return f"no end after {GIVE_UP_S} s"


def run(binary, tool, programs):
    """Returns the count of findings, or None if the run did not finish, and the tool's output."""
    brief = ["--print-limit", "2", "--show-backtrace", "no"]
    names = [program.name for program in programs]
    output = _output([nvcc.sanitizer(), "--tool", tool, *brief, *_options(tool), binary, *names])
    summary = SUMMARY.search(output)
    count = int(summary[1]) if summary else None
    return count if count or FINISHED in output else None, output
