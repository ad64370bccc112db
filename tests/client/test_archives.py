""".npz and .safetensors files, against NumPy and the safetensors package."""

import io
import json
import struct
import subprocess
import time
import zipfile
import zlib

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from harness import BINARY
from test_files import TYPES, assert_saved, sample

WRITERS = {
    "stored.npz": lambda path, arrays: np.savez(path, **arrays),
    "deflated.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "model.safetensors": lambda path, arrays: safetensors.numpy.save_file(arrays, path, {"a": "b"}),
}
NARROW_TYPES = {
    "__nv_bfloat16": ("BF16", ml_dtypes.bfloat16),
    "__nv_fp8_e4m3": ("F8_E4M3", ml_dtypes.float8_e4m3fn),
    "__nv_fp8_e5m2": ("F8_E5M2", ml_dtypes.float8_e5m2),
    "__nv_fp8_e8m0": ("F8_E8M0", ml_dtypes.float8_e8m0fnu),
}


def assert_holds(path, expected):
    found = dict(np.load(path)) if path.suffix == ".npz" else safetensors.numpy.load_file(path)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name], values, name, strict=True)


def tensors(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(begin=0, end=8, dtype="F32", shape=(2,)):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def npy(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def npy_header(count):
    file = io.BytesIO()
    header = {"descr": "|u1", "fortran_order": False, "shape": (count,)}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def zipped(content, method=zipfile.ZIP_STORED, name="a.npy", **claims):
    """`claims` replace what the member's header and the directory say of it."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        with archive.open(name, "w", force_zip64=True) as member:
            member.write(content)
        [info] = archive.filelist
        for field, value in claims.items():
            setattr(info, field, value)
        file.seek(0)
        file.write(info.FileHeader(zip64=True))
    return file.getvalue()


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize("file", WRITERS)
def test_every_type_is_loaded_by_name_and_saved_with_the_others(kernel, file):
    codes = [code for code in TYPES if code != "c16" or file.endswith("npz")]
    arrays = {f"a{number}": sample(code, (3, 5)) for number, code in enumerate(codes)}
    WRITERS[file](kernel.cwd / file, {f"layer.{name}": a for name, a in arrays.items()})
    cell = "".join(
        f'%array --order {"CF"[at % 2]} {TYPES[code]} a{at}[][] = load("{file}", "layer.a{at}")\n'
        for at, code in enumerate(codes)
    )
    kernel.ok(f"{cell}%save {' '.join(arrays)} new-{file}")
    assert_holds(kernel.cwd / f"new-{file}", arrays)


def test_narrow_floats_keep_their_bits_in_safetensors_and_their_values_in_npz(kernel):
    for name, (code, dtype) in NARROW_TYPES.items():
        values = np.arange(256 ** np.dtype(dtype).itemsize).astype(f"u{np.dtype(dtype).itemsize}")
        header = {"w": entry(0, values.nbytes, code, values.shape)}
        (kernel.cwd / "in.safetensors").write_bytes(tensors(header, values.tobytes()))
        kernel.ok(f"""%array {name} w[] = load("in.safetensors")
            %array float f[] = load("in.safetensors")
            %save w out.safetensors
            %save w f out.npz""")
        [(_, saved)] = safetensors.deserialize((kernel.cwd / "out.safetensors").read_bytes())
        assert (saved["dtype"], saved["data"]) == (code, values.tobytes())
        floats = values.view(dtype).astype("f4")
        assert_holds(kernel.cwd / "out.npz", {"w": floats, "f": floats})


@pytest.mark.parametrize("file", WRITERS)
def test_large_arrays_cross_in_chunks_in_any_order_and_type(kernel, file):
    values = np.arange(1100 * 1300, dtype="f8").reshape(1100, 1300)
    WRITERS[file](kernel.cwd / file, {"before": np.ones(3, "u1"), "m": values})
    kernel.ok(f"""%array double m[][] = load("{file}")
        %array float f[][] = load("{file}", "m")
        %array --order F int t[][] = load("{file}", "m")
        %save m f t[::-2] new-{file}""")
    expected = {"m": values, "f": values.astype("f4"), "t": values[::-2].astype("i4")}
    assert_holds(kernel.cwd / f"new-{file}", expected)


@pytest.mark.parametrize("file", WRITERS)
def test_a_name_is_the_given_one_the_only_one_or_the_variables(kernel, file):
    WRITERS[file](kernel.cwd / file, {"only": np.full(2, 5)})
    assert kernel.ok(f'%array int a[] = load("{file}")\na[1]').value == "5"
    assert '"only"' in kernel.fails("UsageError", f'%array int a[] = load("{file}", "b")').text
    arrays = {f"layer{n}": np.full(2, n) for n in range(99)} | {"é.last": np.full(2, -1)}
    WRITERS[file](kernel.cwd / file, arrays)
    assert kernel.ok(f'%array int layer7[] = load("{file}")\nlayer7[1]').value == "7"
    cell = f'#include <string>\n%array int a[] = load("{file}", std::string("é.") + "last")\na[1]'
    assert kernel.ok(cell).value == "-1"
    error = kernel.fails("UsageError", f'%array int last[] = load("{file}")').text
    assert 'It holds "é.last", "layer0"' in error
    assert "and 60 more" in error


@pytest.mark.parametrize("ending", ["npz", "safetensors"])
def test_saved_work_outlasts_the_kernel(start_kernel, ending):
    kernel = start_kernel()
    kernel.ok(f"""%array int m[3][2] = 2 * i + j
        %array float3 v[2] = make_float3(i, 1, 2)
        %array cuDoubleComplex z[2] = make_cuDoubleComplex(i, 7)
        short host[2] = {{4, 5}};
        double rate = 0.5;
        %save m[1:], v,host "fc.é"=m[0] none = m[:0] rate work.{ending} // a comment
        %save z,m,z.{ending}
        %save m host "with space.{ending}"
        const char *name = "named.{ending}";
        %save m, host (name)""")
    m, host = np.arange(6, dtype="i4").reshape(3, 2), np.array([4, 5], "i2")
    v = np.array([[0, 1, 2], [1, 1, 2]], "f4")
    expected = {"m": m[1:], "v": v, "host": host, "fc.é": m[0], "none": m[:0], "rate": 0.5}
    assert_holds(kernel.cwd / f"work.{ending}", expected)
    for name in "with space", "named":
        assert_holds(kernel.cwd / f"{name}.{ending}", {"m": m, "host": host})
    start_kernel().ok(f"""%array float3 v[] = load("work.{ending}")
        %array cuDoubleComplex z[] = load("z.{ending}")
        %array int none[][] = load("work.{ending}")
        %save v v.npy
        %save z z.npy""")
    assert_saved(kernel, "v.npy", v)
    assert_saved(kernel, "z.npy", np.array([7j, 1 + 7j]))


def test_a_mistaken_save_writes_nothing(kernel):
    kernel.ok("%array int a[4] = i\n%array int b[4] = i")
    for cell, cause in {
        "%save a b out.npy": "a .npy file holds one array",
        "%save a[:2] a[2:] out.npz": 'two arrays would be named "a"',
        "%save a b[9] out.npz": "9",
        "%save __metadata__=a out.safetensors": "cannot be named",
        "%save a, b": "must end in .npy, .npz, .safetensors",
        f"%save {'a ' * 9999}out.npz": "256 arrays at most",
        "%save a, , out.npz": "it takes an array",
        '%array int c[] = load("in.npy", "a")': "has no name to give",
    }.items():
        assert cause in kernel.fails("UsageError", cell).text, cell
    assert "typo" in kernel.fails("CompileError", "%save a typo out.npz").text
    assert list(kernel.cwd.iterdir()) == []
    kernel.ok("%save a my own file.npy\n%save a b.npy\n%save a it's.npy")
    assert {path.name for path in kernel.cwd.iterdir()} == {"my own file.npy", "b.npy", "it's.npy"}


def test_zip64_is_read(kernel, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)
    for file in "stored.npz", "deflated.npz":
        WRITERS[file](kernel.cwd / file, {"a": np.arange(3), "b": np.arange(5)})
        assert b"PK\6\6" in (kernel.cwd / file).read_bytes()
        assert kernel.ok(f'%array int b[] = load("{file}")\nb[4]').value == "4"


def test_a_zip_with_other_members_and_sizes_after_the_bytes_is_read(kernel):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
        with zipfile.ZipFile(pipe := Pipe(), "w", method) as archive:
            archive.writestr("notes/", "")
            archive.writestr("notes/é.txt", "text", zipfile.ZIP_BZIP2)
            archive.writestr("a.npy", npy(np.frombuffer(b"PK\7\x08" * 9, "u1")))
            archive.writestr("__MACOSX/._a.npy", "")
        (kernel.cwd / "in.npz").write_bytes(pipe.getvalue())
        assert kernel.ok('%array int b[36] = load("in.npz")\nb[35]').value == "8"


def test_names_that_read_alike_are_never_taken_for_each_other(kernel):
    np.savez(kernel.cwd / "in.npz", **{"x/y": [1], "x\\y": [2], "e\u0301": [3]})
    error = kernel.fails("UsageError", '%array int a[] = load("in.npz", "x/y")').text
    assert 'two arrays named "x/y"' in error
    assert kernel.ok('%array int a[] = load("in.npz", "\u00e9")\na[0]').value == "3"


def test_damage_to_a_saved_npz_is_found(kernel):
    kernel.ok("%array int a[999] = i\n%save a out.npz")
    (kernel.cwd / "out.npz").write_bytes(flipped((kernel.cwd / "out.npz").read_bytes(), 2000))
    assert "checksum" in kernel.fails("UsageError", '%array int a[] = load("out.npz")').text


def bomb(chunks, chunk_bytes=1 << 26):
    """A true archive of zeros, but for its checksum."""
    packer = zlib.compressobj(wbits=-15)
    header = npy_header(chunks * chunk_bytes)
    start = packer.compress(header) + packer.flush(zlib.Z_FULL_FLUSH)
    chunk = packer.compress(bytes(chunk_bytes)) + packer.flush(zlib.Z_FULL_FLUSH)
    size = len(header) + chunks * chunk_bytes
    return zipped(start + chunk * chunks, file_size=size, compress_type=zipfile.ZIP_DEFLATED)


def test_bad_files_are_refused_at_once_and_lose_nothing(kernel):
    small, large = npy(np.ones(9, "u1")), npy(sample("u1", (300_000,)))
    deflated, huge = zipfile.ZIP_DEFLATED, npy_header(1 << 40)
    npz_files = [
        (b"", "not a zip file"),
        (small, "not a zip file"),
        (zipped(small)[:-9], "cut short"),
        (zipped(small, name="data.pkl"), "holds no arrays"),
        (zipped(npy(np.array([{}]))), "pickled"),
        (zipped(npy(np.array(["text"]))), "its type, U4,"),
        (zipped(small, zipfile.ZIP_BZIP2), "(bzip)"),
        (zipped(small, flag_bits=1), "encrypted"),
        (flipped(zipped(small), 0), "damaged"),
        (flipped(zipped(small), 14), "CRC"),
        (flipped(zipped(small), 185), "checksum"),
        (flipped(zipped(large), 200_000), "checksum"),
        (flipped(zipped(large, deflated), 200_000), "checksum"),
        (zipped(huge), "too few"),
        (zipped(huge, deflated, file_size=len(huge) + (1 << 40)), "cannot unpack to"),
        (zipped(small + bytes(1 << 24), deflated), "too many"),
        (bomb(1 << 12), "would unpack to 256"),
    ]
    tensor_files = [
        (b"", "does not start as"),
        (zipped(small), "does not start as"),
        (struct.pack("<Q", 1 << 62) + b"{}", "cannot hold a header"),
        (tensors(b"{" + b" " * (1 << 24) + b"}"), "16 MiB"),
        (tensors(b'{"a":' + b"[" * 100_000), "header is damaged"),
        (tensors(b'{"\xff":1}'), "header is damaged"),
        (tensors({}), "holds no arrays"),
        (tensors({"a": 1}), 'entry for "a"'),
        (tensors({"a": entry(8, 0)}), 'entry for "a"'),
        (tensors({"a": entry(shape=[-2])}, bytes(8)), 'entry for "a"'),
        (tensors({"a": entry()}, bytes(7)), "cut short"),
        (tensors({"a": entry(), "b": entry(4, 12)}, bytes(12)), "overlaps"),
        (tensors({"a": entry(shape=[2, 1 << 62, 4])}, bytes(8)), "do not match its shape"),
        (tensors({"a": entry(shape=[1] * 9)}, bytes(8)), "too many dimensions"),
        (tensors({"a": entry(dtype="F4")}, bytes(8)), "its type, F4,"),
    ]
    before = kernel.ok("%array unsigned char a[2] = 81\n%arrays").text
    for name, files in {"bad.npz": npz_files, "bad.safetensors": tensor_files}.items():
        for content, cause in files:
            (kernel.cwd / name).write_bytes(content)
            start = time.monotonic()
            error = kernel.fails("UsageError", f'%array unsigned char a[] = load("{name}")').text
            assert time.monotonic() - start < 10, cause
            assert f"cannot load {name}" in error
            assert cause in error
    assert kernel.ok("%arrays").text == before
    assert kernel.ok("a[1]").value == "81"


def test_an_export_has_each_array_that_was_loaded_by_name(kernel):
    np.savez_compressed(kernel.cwd / "in.npz", p=[1, 2], q=[3, 4], x=[5, 6])
    kernel.ok("""const char *names[] = {"p", "p", "q"};
        for (const char *name : names) {
            %array int a[] = load("in.npz", name)
        }
        %array int x[] = load("in.npz")""")
    kernel.ok("%export out.cu")
    files = sorted(kernel.cwd.glob("out.cu.*.bin"))
    assert [list(np.fromfile(file, "i4")) for file in files] == [[1, 2], [3, 4], [5, 6]]
    assert '"in.npz:q"' in (kernel.cwd / "out.cu").read_text()
    assert subprocess.run([BINARY, "run", "out.cu"], cwd=kernel.cwd, check=False).returncode == 0
