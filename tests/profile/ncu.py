"""Nsight Compute's counts. As a program, on a GPU, it records those of kernels.cu in ncu.json."""

import csv
import json
import tempfile
from pathlib import Path

from tests.bench import nvcc

PROGRAM = Path(__file__).with_name("kernels.cu")
ANSWERS = Path(__file__).with_name("ncu.json")
COLUMNS = {
    "sectors": "memory_l2_theoretical_sectors_global",
    "ideal_sectors": "memory_l2_theoretical_sectors_global_ideal",
    "wavefronts": "memory_l1_wavefronts_shared",
    "ideal_wavefronts": "memory_l1_wavefronts_shared_ideal",
}


def totals(listing):
    """Each launch's kernel and sums, in order. A kernel's listing may come twice."""
    launches, headings = [], []
    for row in filter(None, csv.reader(listing.splitlines())):
        if row[0] == "Kernel Name":
            launches.append({"kernel": row[1]} | dict.fromkeys(COLUMNS, 0))
        elif row[0] == "Address":
            headings = row
        elif len(row) == len(headings):
            cells = dict(zip(headings, row, strict=True))
            for key, heading in COLUMNS.items():
                launches[-1][key] += int(cells.get(heading, 0))
    return list({launch["kernel"]: launch for launch in launches}.values())


def count(binary):
    """It asks for these four counts alone, and leaves the clocks as they are."""
    metrics = ",".join(COLUMNS.values())
    options = ["--clock-control", "none", "--metrics", metrics, "--page", "source", "--csv"]
    return totals(nvcc.run(nvcc.tool("ncu"), *options, "--print-source", "sass", binary))


def main():
    with tempfile.TemporaryDirectory() as folder:
        launches = count(nvcc.build_text(Path(folder), PROGRAM.read_text()))
    ANSWERS.write_text("[\n" + ",\n".join(map(json.dumps, launches)) + "\n]\n")


if __name__ == "__main__":
    main()
