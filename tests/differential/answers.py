"""The GPU's answers. To record them again, on a GPU: python -m tests.differential.answers

The file is compressed: a line of JSON that names the device, the toolkit and the forms, then each
form's results, a column at a time.
"""

import functools
import io
import json
import lzma
import struct
import sys
import tempfile
import zlib
from pathlib import Path

from tests.client.harness import Kernel
from tests.differential.cell import evaluate, operand_bytes
from tests.differential.families import FAMILIES
from tests.differential.operands import CASES, KINDS

PATH = Path(__file__).with_name("gpu-answers.xz")
CODES = {1: "B", 16: "H", 32: "I", 64: "Q"}

DESCRIBE = r"""
cudaDeviceProp properties;
cudaGetDeviceProperties(&properties, 0);
printf("%s (sm_%d%d), CUDA %d.%d", properties.name, properties.major, properties.minor,
       CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
"""


def key(form):
    """Changes with the form's operands too, so that stale answers are never compared."""
    return f"{form.name} {zlib.crc32(operand_bytes(form.inputs)):08x}"


@functools.cache
def load():
    """The name of the GPU, and each key's results."""
    data = io.BytesIO(lzma.decompress(PATH.read_bytes()))
    header = json.loads(data.readline())
    answers = {}
    for name, codes in header["forms"].items():
        layouts = [struct.Struct(f"<{CASES}{code}") for code in codes]
        columns = [layout.unpack(data.read(layout.size)) for layout in layouts]
        answers[name] = list(zip(*columns, strict=True))
    return header["device"], answers


def save(device, answers):
    codes = {form: "".join(CODES[KINDS[kind].bits] for kind in form.results) for form in answers}
    header = {"device": device, "forms": {key(form): codes[form] for form in answers}}
    columns = (
        struct.pack(f"<{CASES}{code}", *column)
        for form, rows in answers.items()
        for code, column in zip(codes[form], zip(*rows, strict=True), strict=True)
    )
    data = json.dumps(header).encode() + b"\n" + b"".join(columns)
    PATH.write_bytes(lzma.compress(data, preset=6 | lzma.PRESET_EXTREME))


def main():
    answers, errors = {}, []
    with tempfile.TemporaryDirectory() as folder, Kernel(folder, {"ICUDA_DEVICE": "gpu"}) as kernel:
        device = kernel.ok(DESCRIBE).stdout
        for family in FAMILIES.values():
            for form, results in evaluate(kernel, family):
                if isinstance(results, str):
                    errors.append(f"{form.name}: {results}")
                else:
                    answers[form] = results
    save(device, answers)
    print(f"{len(answers)} forms on {device}: {PATH.stat().st_size} bytes")
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main()
