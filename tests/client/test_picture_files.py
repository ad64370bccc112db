"""JPEG, BMP, PGM and PPM files, against Pillow."""

import io
import struct

import numpy as np
from PIL import Image, ImageOps
from test_files import assert_saved, sample

RGBA = sample("u1", (21, 35, 4))
RGB, GREY = RGBA[..., :3], RGBA[..., 0]
PALETTE = sample("u1", (16, 4))


def encoded(samples, kind, mode=None, **options):
    file, picture = io.BytesIO(), Image.fromarray(samples)
    (picture.convert(mode) if mode else picture).save(file, kind, **options)
    return file.getvalue()


def decoded(content, mode=None):
    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    return np.asarray(picture.convert(mode) if mode else picture)


def assert_loads(kernel, name, content, expected, array=None):
    element = {"B": "unsigned char", "H": "unsigned short"}[expected.dtype.char]
    array = array or f"{element} a{'[]' * expected.ndim}"
    (kernel.cwd / name).write_bytes(content)
    kernel.ok(f'%array {array} = load("{name}")\n%save a out.npy')
    assert_saved(kernel, "out.npy", expected)


def bmp(width, height, bits, rows, compression=0, after_header=b"", size=40):
    info = struct.pack("<IiiHHI20x", size, width, height, 1, bits, compression)
    if size == 12:
        info = struct.pack("<I4H", size, width, height, 1, bits)
    head = (info + after_header).ljust(size, b"\0")
    return b"BM" + struct.pack("<III", 14 + len(head) + len(rows), 0, 14 + len(head)) + head + rows


def test_jpeg_gives_pillows_samples(kernel):
    for options in {}, {"progressive": True}, {"subsampling": 0}, {"keep_rgb": True}:
        content = encoded(RGB, "JPEG", **options)
        assert_loads(kernel, "photo.JPEG", content, decoded(content))
    assert_loads(kernel, "a.jpg", content, decoded(content, "RGBA"), "uchar4 a[][]")
    content = encoded(GREY, "JPEG")
    assert_loads(kernel, "a.jpg", content, decoded(content))
    assert_loads(kernel, "a.jpg", content, decoded(content, "RGB"), "uchar3 a[][]")
    file = io.BytesIO()
    Image.frombytes("CMYK", (35, 21), RGBA.tobytes()).save(file, "JPEG")
    assert_loads(kernel, "a.jpg", file.getvalue(), decoded(file.getvalue(), "RGB"))


def test_jpeg_is_turned_as_its_exif_says(kernel):
    for orientation in range(10):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif.update({0x10F: "a camera", 0x112: orientation})
        content = encoded(RGB, "JPEG", exif=exif)
        assert decoded(content).shape[0] == (35 if 5 <= orientation <= 8 else 21)
        assert_loads(kernel, "a.jpg", content, decoded(content))


def test_a_pictures_content_counts_and_not_its_ending(kernel):
    assert_loads(kernel, "a.jpg", encoded(RGB, "PNG"), RGB)


def test_bmp_gives_pillows_samples(kernel):
    palette, pixels = PALETTE.tobytes(), RGBA.tobytes()
    masks = struct.pack("<4I", 0xFF, 0xFF00, 0xFF0000, 0xFF000000)
    files = [
        (encoded(GREY, "BMP"), "L"),
        (encoded(GREY, "BMP", "1"), "L"),
        (encoded(RGB, "BMP"), "RGB"),
        (encoded(RGB, "BMP", "P"), "RGB"),
        (encoded(RGBA, "BMP"), "RGB"),
        (bmp(5, -3, 24, pixels[:48]), "RGB"),
        (bmp(5, 3, 24, pixels[:48], size=12), "RGB"),
        (bmp(5, 3, 4, pixels[:12], 0, palette), "RGB"),
        (bmp(5, 3, 4, pixels[:12], 0, palette[:48], size=12), "RGB"),
        (bmp(5, 3, 16, pixels[:36]), "RGB"),
        (bmp(5, 3, 16, pixels[:36], 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F)), "RGB"),
        (bmp(5, -3, 32, pixels[:60], 3, masks, size=124), "RGBA"),
        (bmp(5, 2, 8, b"\2\7\0\3\1\2\3\0\0\0\5\4\0\1", 1, palette * 16), "RGB"),
        (bmp(6, 2, 4, b"\2\x7a\0\4\x12\x34\0\0\6\x45\0\1", 2, palette), "RGB"),
    ]
    for content, mode in files:
        assert_loads(kernel, "a.BMP", content, decoded(content, mode))
    skipping = bmp(3, 2, 8, b"\1\7\0\2\1\1\1\5\0\1", 1, palette)
    assert_loads(kernel, "a.bmp", skipping, PALETTE[[[0, 0, 5], [7, 0, 0]], 2::-1])


def test_pgm_and_ppm_keep_their_samples(kernel):
    deep = sample("u2", (3, 5, 3))
    text = " ".join(map(str, (deep % 1024).ravel())).encode()
    files = [
        (encoded(GREY, "PPM"), GREY),
        (encoded(RGB, "PPM"), RGB),
        (encoded(deep[..., 0], "PPM"), deep[..., 0]),
        (b"P6 5 3 65535 " + deep.astype(">u2").tobytes(), deep),
        (b"P3\r\n# made by hand\r\n5 3# size\r\n1023\r\n" + text, deep % 1024),
        (b"\xef\xbb\xbfP2\n2 1\n15\n 7\t15\n\n", np.array([[7, 15]], "u1")),
        (b"P5\n2 1\n255\n\n#", np.array([[10, 35]], "u1")),
        (b"P5\r2 1\r255\r\n#", np.array([[10, 35]], "u1")),
        (b"P5\r\n2 1\r\n255\r\n\1\2", np.array([[1, 2]], "u1")),
    ]
    for content, expected in files:
        assert_loads(kernel, "a.pgm" if expected.ndim == 2 else "a.ppm", content, expected)


def test_pillow_reads_what_is_saved(kernel):
    deep = sample("u2", (3, 5))
    np.savez(kernel.cwd / "in.npz", grey=GREY, rgb=RGB, rgba=RGBA, deep=deep)
    opaque = np.dstack([RGB, np.full_like(GREY, 255)])
    np.save(kernel.cwd / "opaque.npy", opaque)
    kernel.ok("""%array float grey[][] = load("in.npz")
        %array unsigned char rgb[][][] = load("in.npz")
        %array uchar4 rgba[][] = load("in.npz")
        %array unsigned short deep[][] = load("in.npz")
        %array uchar4 opaque[][] = load("opaque.npy")""")
    files = {
        "grey.bmp": GREY,
        "rgb.bmp": RGB,
        "rgba.bmp": RGBA,
        "grey.pgm": GREY,
        "deep.pgm": deep,
        "grey.ppm": np.dstack([GREY] * 3),
        "opaque.ppm": RGB,
        "grey.jpeg": decoded(encoded(GREY, "JPEG", quality=95)),
        "opaque.jpg": decoded(encoded(RGB, "JPEG", quality=95)),
    }
    kernel.ok("".join(f"%save {name.split('.')[0]} {name}\n" for name in files))
    for name, expected in files.items():
        np.testing.assert_array_equal(decoded((kernel.cwd / name).read_bytes()), expected, name)
    for cell, cause in {
        "%save rgba new.jpg": "only opaque colours",
        "%save rgb new.pgm": "only opaque grey",
        "%save deep new.bmp": "from 0 to 255",
    }.items():
        assert cause in kernel.fails("UsageError", cell).text
    assert not list(kernel.cwd.glob("new.*"))


def test_bad_pictures_are_refused_and_lose_nothing(kernel):
    jpeg, progressive = encoded(RGB, "JPEG"), encoded(RGB, "JPEG", progressive=True)
    frame = jpeg.index(b"\xff\xc0") + 4
    # The one scan that libjpeg lets come again and again is a first scan of every bit.
    scan = progressive.index(b"\xff\xda")
    first = progressive[scan : progressive.index(b"\xff\xc4", scan)]
    whole = first[:13] + b"\0" + first[14:]
    files = [
        (b"", "does not start as"),
        (b"<html>", "does not start as"),
        (jpeg[:-200], "cut short"),
        (jpeg[:-200] + jpeg[-2:], "damaged"),
        (progressive[:-200], "cut short"),
        (jpeg[: frame + 1] + b"\xfd\xe8" * 2 + jpeg[frame + 5 :], "limit of 1073741824 pixels"),
        (jpeg[: frame + 1] + b"\x75\x30" * 2 + jpeg[frame + 5 :], "cannot hold 30000 rows"),
        (jpeg[:2] + b"\xff\xe1\0\2" * 1_000_000, "cut short"),
        (jpeg[:frame] + b"\x0c" + jpeg[frame + 1 :], "not an 8-bit"),
        (progressive[:scan] + whole * 200 + jpeg[-2:], "100 scans"),
        (encoded(RGB, "BMP")[:-9], "ends too soon"),
        (bmp(90_000, 90_000, 24, bytes(99)), "cannot hold 90000 rows"),
        (bmp(9000, 9000, 8, b"\0\1", 1, bytes(4)), "cannot hold 9000 rows"),
        (bmp(40_000, 40_000, 8, bytes(1 << 23), 1, bytes(4)), "limit of"),
        (bmp(1, -(1 << 31), 24, bytes(99)), "1 to 1000000 rows"),
        (bmp(-1, 1, 24, bytes(4)), "negative"),
        (bmp(1, 1, 8, b"\5\0\0\0", 0, bytes(8)), "not in the palette"),
        (bmp(1, 1, 0, jpeg, 4), "compression 4"),
        (b"P5 90000 90000 255 abc", "cannot hold 90000 rows"),
        (b"P5 0 0 255 ", "1 to 1000000 rows"),
        (b"P5 99999999999999999999999 1 255 a", "not part of a size"),
        (b"P5 2 2 255 abc", "cut short"),
        (b"P5 1 1 65536 ab", "maximum"),
        (b"P5 1 1 15 a", "the sample 97"),
        (b"P2 2 1 255 1 256", "the sample 256"),
        (b"P2 2 1 255 1 -2", "byte 14"),
        (b"P2 2 1 255 1", "ends before"),
        (b"P2 2 1 255 1 2 3", "more samples"),
        (b"P4 8 1 a", "P2, P3, P5 or P6"),
    ]
    before = kernel.ok("%array unsigned char a[2] = 81\n%arrays").text
    for content, cause in files:
        (kernel.cwd / "bad.jpg").write_bytes(content)
        error = kernel.fails("UsageError", '%array unsigned char a[][][] = load("bad.jpg")').text
        assert "cannot load bad.jpg" in error
        assert cause in error
    assert kernel.ok("%arrays").text == before
