"""Copies the shared libraries that a program needs into lib/ beside it, and writes the licence
notices of these and of the static libraries that were linked in. The notices are Debian's.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# What the manylinux tags take every system to have. Cells must get the libstdc++ of the compiler
# that builds them, so no other may come along.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|resolv|z|gcc_s|stdc\+\+)\.so")
COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.-]*\w")
INTRODUCTION = """\
icuda carries these libraries from Debian's or Ubuntu's packages, with only their RPATH changed.
Each one's notice is PACKAGE.txt, and the licences that the notices cite are in common-licenses/.
`apt-get source SOURCE=VERSION` gets a library's source. To use a changed library, replace its file
in libexec/icuda/lib/, or for a static one (.a), build icuda again from its own source.

LIBRARY PACKAGE SOURCE=VERSION
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def shared_libraries(program: Path) -> list[Path]:
    found = re.findall(r"=> (/.*) \(0x", output_of("ldd", program))
    return [path for path in map(Path, found) if not SYSTEM_LIBRARY.match(path.name)]


def static_library(name: str) -> Path:
    return Path(output_of("cc", f"-print-file-name=lib{name}.a").strip())


def package_of(library: Path) -> str:
    # dpkg knows a file under /lib or under /usr/lib, though the two are one folder.
    pattern = "*" + os.path.realpath(library).removeprefix("/usr")
    try:
        return output_of("dpkg-query", "--search", pattern).partition(": ")[0]
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"{library} is not from a Debian or Ubuntu package, so its licence is unknown.")


def write_notice(library: Path, folder: Path) -> str:
    """Returns the library's line in the list."""
    fields = "${Package} ${source:Package}=${source:Version}"
    origin = output_of("dpkg-query", "--show", "--showformat", fields, package_of(library))
    package = origin.split()[0]
    notice = Path(shutil.copy(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt"))
    for licence in filter(os.path.isfile, COMMON_LICENCE.findall(notice.read_text("latin-1"))):
        shutil.copy(licence, folder / "common-licenses")
    return f"{library.name} {origin}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("notices", type=Path, help="the folder to write them in")
    parser.add_argument("-l", dest="static", action="append", default=[], help="a static library")
    arguments = parser.parse_args()

    shared = shared_libraries(arguments.program)
    beside = arguments.program.with_name("lib")
    beside.mkdir()
    for library in shared:
        output_of(
            "patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", shutil.copy(library, beside)
        )

    (arguments.notices / "common-licenses").mkdir(parents=True)
    libraries = {*shared, *map(static_library, arguments.static)}
    lines = sorted(write_notice(library, arguments.notices) for library in libraries)
    (arguments.notices / "README.txt").write_text(INTRODUCTION + "".join(lines))


if __name__ == "__main__":
    main()
