"""Loading large files that are in the page cache, beside the loaders that Python users have."""

import time

import numpy as np
import safetensors.numpy
from PIL import Image

from tests.bench.table import Row, at_most
from tests.client.harness import Kernel, on_gpu

TITLE = "load a file"
NEEDS_GPU = False
ROUNDS = 3
COUNT = 1 << 28


def seconds_for(action):
    """The first round is left out: it compiles, and makes the context."""
    times = []
    for _ in range(1 + ROUNDS):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return times[1:]


def beside_cupy(kernel):
    title = "load a 1 GiB .npy"
    if not on_gpu():
        return Row(title, verdict="skipped: needs a GPU")
    try:
        import cupy
    except ImportError:
        return Row(title, verdict="skipped: needs CuPy")

    def load_with_cupy():
        assert cupy.load(kernel.cwd / "large.npy")[-1].get() == COUNT - 1

    kernel.ok(f"%array int a[{COUNT}] = i\n%save a large.npy\n%free a")
    ours = seconds_for(lambda: kernel.ok('%array int a[] = load("large.npy")'))
    assert kernel.ok("a[-1]").value == str(COUNT - 1)
    theirs = seconds_for(load_with_cupy)
    cupy.get_default_memory_pool().free_all_blocks()
    return at_most(title, ours, "cupy.load", theirs, times=1)


def beside_host(kernel, title, file, array, peer, load):
    """The peer's array stays on the host, so there is no target."""
    path = kernel.cwd / file
    ours = seconds_for(lambda: kernel.ok(f'%array {array} = load("{file}")'))
    theirs = seconds_for(lambda: load(path))
    kernel.ok("%save a[-9:] end.npy\n%free a")
    assert (np.load(kernel.cwd / "end.npy") == load(path)[-9:]).all()
    path.unlink()
    return at_most(f"load {title}", ours, peer, theirs)


def host_rows(kernel):
    def from_npz(path):
        return np.load(path)["a"]

    def from_tensors(path):
        return safetensors.numpy.load_file(path)["a"]

    def from_halves(path):
        return from_tensors(path).astype("f4")

    def from_picture(path):
        return np.asarray(Image.open(path))

    values, floats = np.arange(COUNT // 4, dtype="f4") % 1000, "float a[]"
    np.savez(kernel.cwd / "a.npz", a=values)
    yield beside_host(kernel, "a 256 MiB .npz", "a.npz", floats, "NumPy", from_npz)
    np.savez_compressed(kernel.cwd / "a.npz", a=values)
    yield beside_host(kernel, "256 MiB from a deflated .npz", "a.npz", floats, "NumPy", from_npz)
    file, peer = "a.safetensors", "safetensors"
    safetensors.numpy.save_file({"a": values}, kernel.cwd / file)
    yield beside_host(kernel, "a 256 MiB .safetensors", file, floats, peer, from_tensors)
    safetensors.numpy.save_file({"a": values.astype("f2")}, kernel.cwd / file)
    yield beside_host(kernel, "256 MiB of floats from halves", file, floats, peer, from_halves)
    noise = np.random.default_rng(1).integers(0, 256, (300, 400, 3), "u1")
    Image.fromarray(noise).resize((4000, 3000)).save(kernel.cwd / "a.jpg", quality=90)
    yield beside_host(
        kernel, "a 12-megapixel JPEG", "a.jpg", "uchar3 a[][]", "Pillow", from_picture
    )


def measure(folder):
    with Kernel(folder) as kernel:
        return [beside_cupy(kernel), *host_rows(kernel)]
