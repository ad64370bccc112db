"""Generated kernels and launch sequences: the default check, which skips repeats, must stop
at the same launch as `%%check`, which checks each, and as a model in Python."""

import copy
import random

import pytest

SEEDS, KERNELS, SEQUENCES, STEPS = range(4), 6, 6, 70
BLOCKS, THREADS = 2, 4
LANES = BLOCKS * THREADS
INDEX_ARRAYS = 3


def expression(rng, leaves, depth=2):
    """Text that means the same in C and in Python, for small numbers."""
    if depth == 0 or rng.random() < 0.2:
        return rng.choice([*leaves, str(rng.randrange(8))])
    a, b = (expression(rng, leaves, depth - 1) for _ in range(2))
    forms = ["({a} + {b})"] * 3 + ["({a} - ({b} & 3))", "({a} * 2)", "({a} ^ {b})", "({a} >> 1)"]
    forms += ["min({a}, {b})", "max({a}, {b})", "(({a} & 63) % 11)", "({a} | ({b} & 5))"]
    return rng.choice(forms).format(a=a, b=b)


def make_kernel(rng):
    """Each thread has its own element of p and of q, which may be one array."""
    leaves = ["t", "a"] + rng.choice([[], ["p[t]"], ["p[t]", "q[t]"], ["q[t]"]])
    statements = [("read", expression(rng, leaves))]
    for kind in rng.sample(["store", "store", "if", "loop", "stride"], rng.randrange(3)):
        parts = (kind, expression(rng, leaves), expression(rng, leaves))
        statements.insert(rng.randrange(len(statements) + 1), parts)
    return statements


def source_of(number, statements):
    forms = {
        "read": "sum += data[{0}];",
        "store": "q[t] = {0} & 63;",
        "if": "if ({1} < 9) sum += data[{0}];",
        "loop": "for (int j = 0; j < ({1} & 3); j++) sum += data[{0} + j];",
        "stride": "for (int j = {0} & 7; j < 20 + ({1} & 31); j += 1 + a / 16) sum += data[j];",
    }
    body = " ".join(forms[kind].format(*parts) for kind, *parts in statements)
    return (
        f"__global__ void k{number}(int *p, int *q, const int *data, int *out, int a) {{\n"
        f"    int t = blockIdx.x * blockDim.x + threadIdx.x, sum = 0; {body} out[t] = sum; }}\n"
    )


def indices_read(statements, names):
    for kind, *parts in statements:
        first, second = (eval(part, names) for part in (parts[0], parts[-1]))
        if kind == "store":
            names["q"][names["t"]] = first & 63
        elif kind == "loop":
            yield from range(first, first + (second & 3))
        elif kind == "stride":
            yield from range(first & 7, 20 + (second & 31), 1 + names["a"] // 16)
        elif kind == "read" or second < 9:
            yield first


class Model:
    def __init__(self):
        self.arrays = [[0] * LANES for _ in range(INDEX_ARRAYS)]
        self.length = 40

    def launch(self, statements, p, q, a):
        """Whether it stays in bounds."""
        names = {"p": self.arrays[p], "q": self.arrays[q], "a": a}
        reads = [at for t in range(LANES) for at in indices_read(statements, names | {"t": t})]
        return all(0 <= at < self.length for at in reads)

    def change(self, rng):
        """Returns the code that does the same."""
        to, source = rng.sample(range(INDEX_ARRAYS), 2)
        kind = rng.choice(["upload", "upload", "copy", "fill", "swap", "resize"])
        if kind == "upload":
            lane, value = rng.randrange(LANES), rng.randrange(48)
            self.arrays[to][lane] = value
            return f"upload(ix[{to}] + {lane}, {value});"
        if kind == "copy":
            self.arrays[to] = list(self.arrays[source])
            return f"cudaMemcpyAsync(ix[{to}], ix[{source}], {4 * LANES}, cudaMemcpyDefault);"
        if kind == "fill":
            value = rng.choice([0, 0, -1])
            self.arrays[to] = [value] * LANES
            return f"cudaMemset(ix[{to}], {value}, {4 * LANES});"
        if kind == "swap":
            self.arrays[to], self.arrays[source] = self.arrays[source], self.arrays[to]
            return f"std::swap(ix[{to}], ix[{source}]);"
        self.length = rng.randrange(16, 64)
        return f"resize({self.length});"


def make_sequence(rng, kernels):
    """Its code, its count of good launches, and whether a bad one ends it. A few launches come
    again and again, and a bad one is mostly one that has passed before."""
    favourites = [
        (rng.randrange(KERNELS), *rng.choices(range(INDEX_ARRAYS), k=2), rng.randrange(24))
        for _ in range(3)
    ]
    model, code, passed = Model(), ["reset();"], []
    for _ in range(STEPS):
        if rng.random() < 0.3:
            code.append(model.change(rng))
            continue
        launch = number, p, q, a = rng.choice(favourites)
        after = copy.deepcopy(model)
        is_good = after.launch(kernels[number], p, q, a)
        if not is_good and rng.random() > (0.5 if launch in passed else 0.03):
            continue
        code.append(
            f"k{number}<<<{BLOCKS}, {THREADS}>>>(ix[{p}], ix[{q}], data, out, {a}); tick();"
        )
        if not is_good:
            return "\n".join(code), len(passed), True
        model = after
        passed.append(launch)
    return "\n".join(code), len(passed), False


SET_UP = rf"""
#include <utility>
int *ix[{INDEX_ARRAYS}], *data, *out;
for (auto &array : ix) cudaMalloc(&array, {4 * LANES});
cudaMalloc(&out, {4 * LANES});
void upload(int *to, int value) {{ cudaMemcpy(to, &value, 4, cudaMemcpyHostToDevice); }}
void resize(int n) {{ cudaFree(data); cudaMalloc(&data, 4 * n); cudaMemset(data, 0, 4 * n); }}
void reset() {{ resize(40); for (auto array : ix) cudaMemset(array, 0, {4 * LANES}); }}
void tick() {{ cudaDeviceSynchronize(); printf("."); }}
"""


@pytest.mark.parametrize("seed", SEEDS)
def test_the_first_bad_launch_is_found_whatever_came_before(start_kernel, seed):
    rng = random.Random(seed)
    kernels = [make_kernel(rng) for _ in range(KERNELS)]
    kernel = start_kernel(env={"ICUDA_CPU_BOUNDS": "off"})
    sources = "".join(source_of(*pair) for pair in enumerate(kernels))
    kernel.ok(SET_UP + sources)
    for _ in range(SEQUENCES):
        code, good, ends_badly = make_sequence(rng, kernels)
        for magic in ("", "%%check\n"):
            result = kernel.run(magic + code)
            got = (result.stdout.count("."), result.ename)
            wanted = (good, "InvalidAccess" if ends_badly else "")
            assert got == wanted, f"{sources}\n{magic}{code}\n{result.text}"
            assert not ends_badly or f"{code.splitlines()[-1][:2]} reads data[" in result.text
