"""load and %save, against NumPy and against pictures that are built here from their bytes."""

import itertools
import struct
import zlib

import numpy as np

TYPES = {
    "?": "bool",
    "i1": "signed char",
    "u1": "unsigned char",
    "i2": "short",
    "u2": "unsigned short",
    "i4": "int",
    "u4": "unsigned",
    "i8": "long",
    "u8": "unsigned long",
    "f2": "half",
    "f4": "float",
    "f8": "double",
    "c8": "cuComplex",
    "c16": "cuDoubleComplex",
}


def sample(code, shape):
    """Any bits, but no NaN."""
    size = np.prod(shape) * np.dtype(code).itemsize
    values = np.random.default_rng(7).integers(0, 2 if code == "?" else 256, size, "u1")
    return np.nan_to_num(values.view(code)).reshape(shape)


def assert_saved(kernel, name, expected):
    found = np.load(kernel.cwd / name)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), name
    np.testing.assert_array_equal(found, expected, name)


def test_every_type_order_and_version_agrees_with_numpy(kernel):
    forms = list(itertools.product("<>", "CF"))
    cell = ""
    for number, (code, name) in enumerate(TYPES.items()):
        for form, (byte_order, order) in enumerate(forms):
            with open(kernel.cwd / f"{number}-{form}.npy", "wb") as file:
                values = sample(code, (3, 4, 2)).astype(byte_order + code, order=order)
                np.lib.format.write_array(file, values, version=(form % 3 + 1, 0))
        cell += f"""for (int form = 0; form < 4; form++) {{
            char name[32];
            sprintf(name, "{number}-%d.npy", form);
            %array --order {"CF"[number % 2]} {name} a{number}[][4][] = load(name)
            %save a{number} (name)
        }}\n"""
    kernel.ok(cell)
    for (number, code), form in itertools.product(enumerate(TYPES), range(len(forms))):
        assert_saved(kernel, f"{number}-{form}.npy", sample(code, (3, 4, 2)))


def test_conversions_round_as_numpy_does(kernel):
    random = np.random.default_rng(3)
    values = random.uniform(-1, 1, (500, 3)) * 2.0 ** random.integers(-28, 16, (500, 3))
    np.save(kernel.cwd / "in.npy", values)
    kernel.ok("""%array half h[][] = load("in.npy")
        %array float3 v[] = load("in.npy")
        %array cuComplex z[][] = load("in.npy")
        %save h h.npy
        %save v "v.npy"
        %save z ./z.npy // a comment""")
    for name, code in {"h": "f2", "v": "f4", "z": "c8"}.items():
        assert_saved(kernel, f"{name}.npy", values.astype(code))


def test_large_arrays_and_their_slices_cross_in_chunks(kernel):
    values = np.arange(2200 * 2100, dtype="i4").reshape(2200, 2100)
    np.save(kernel.cwd / "in.npy", values)
    kernel.ok("""%array int c[][] = load("in.npy")
        %array --order F int f[][] = load("in.npy")
        %save c c.npy
        %save f[::-3, 5:] f.npy
        %save c[:, 7] column.npy""")
    assert_saved(kernel, "c.npy", values)
    assert_saved(kernel, "f.npy", values[::-3, 5:])
    assert_saved(kernel, "column.npy", values[:, 7])


def test_text_and_raw_files_round_trip_exactly(kernel):
    cell, files = "", list(itertools.product(["f2", "f4", "f8", "u8"], ["csv", "txt", "bin"]))
    for code, ending in files:
        np.save(kernel.cwd / f"{code}.npy", sample(code, (9, 4, 5)))
        cell += f"""%array {TYPES[code]} {code}{ending}[][][] = load("{code}.npy")
            %save {code}{ending} {code}.{ending}
            %array {TYPES[code]} {ending}{code}[][4][5] = load("{code}.{ending}")
            %save {ending}{code} {code}-{ending}.npy\n"""
    kernel.ok(cell)
    for code, ending in files:
        assert_saved(kernel, f"{code}-{ending}.npy", sample(code, (9, 4, 5)))
    assert (np.loadtxt(kernel.cwd / "f8.txt") == sample("f8", (36, 5))).all()
    assert (kernel.cwd / "u8.bin").read_bytes() == sample("u8", (9, 4, 5)).tobytes()


def png(samples, colour_type, **chunks):
    height, width = samples.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, 8 * samples.itemsize, colour_type, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for row in samples)
    content = b"\x89PNG\r\n\x1a\n"
    for name, data in {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}.items():
        body = name.encode() + data
        content += struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))
    return content


def test_pictures_keep_their_samples(kernel):
    grey, rgb, palette = sample("u2", (3, 5)), sample("u1", (3, 5, 3)), sample("u1", (256, 3))
    opaque = np.dstack([rgb, np.full((3, 5), 255, "u1")])
    pictures = {
        "unsigned short a[][]": (png(grey, 0), grey),
        "unsigned char a[][][]": (png(rgb[..., :2], 4), rgb[..., :2]),
        "uchar4 a[][]": (png(rgb, 2), opaque),
        "uchar3 a[][]": (png(opaque, 6), rgb),
        "float a[][][3]": (
            png(rgb[..., 0], 3, PLTE=palette.tobytes()),
            palette[rgb[..., 0]].astype("f4"),
        ),
    }
    for array, (content, expected) in pictures.items():
        (kernel.cwd / "in.png").write_bytes(content)
        kernel.ok(f"""%array {array} = load("in.png")
            %save a out.png
            %array {array} = load("out.png")
            %save a out.npy""")
        assert_saved(kernel, "out.npy", expected)


def test_a_failed_load_keeps_the_old_array_and_leaks_nothing(kernel):
    before = kernel.ok("%array unsigned char a[2] = 81\n%arrays").text
    for value, shown in [(300, "300"), (-1, "-1"), (1.5, "1.5"), (np.nan, "NaN")]:
        np.save(kernel.cwd / "in.npy", [1, value])
        error = kernel.fails("UsageError", '%array unsigned char a[] = load("in.npy")').text
        assert f"in.npy: the value {shown}, at [1]" in error
    np.save(kernel.cwd / "in.npy", [1e300])
    assert "1e+300" in kernel.fails("UsageError", '%array float a[] = load("in.npy")').text
    assert kernel.ok("%arrays").text == before
    assert kernel.ok("a[1]").value == "81"


def test_a_failed_save_keeps_the_old_file(kernel):
    (kernel.cwd / "old.png").write_text("old")
    error = kernel.fails("UsageError", "%array int a[9][9] = 40 * i\n%save a old.png").text
    assert "old.png: the value 280" in error
    assert [path.read_text() for path in kernel.cwd.iterdir()] == ["old"]


def test_a_long_save_can_be_interrupted(kernel):
    kernel.ok("%array double a[1 << 21] = i / 7.0")
    cell = 'puts("started"); fflush(stdout);\n%save a a.csv'
    kernel.fails("KeyboardInterrupt", cell, interrupt_on="started")
    assert list(kernel.cwd.iterdir()) == []
    assert kernel.ok("a[7]").value == "1"


def test_export_refuses_a_load_whose_file_has_changed(kernel):
    (kernel.cwd / "in.csv").write_text("1\n2\n")
    kernel.ok('%array int a[] = load("in.csv")')
    (kernel.cwd / "in.csv").write_text("1\n2\n3\n")
    assert "in.csv, which has changed" in kernel.fails("UsageError", "%export out.cu").text
    assert not (kernel.cwd / "out.cu").exists()
