"""Runs forms as a notebook's cell, with a thread for each case and a warp for each block."""

import functools
import re
import struct

from tests.differential.form import INPUTS, RESULTS
from tests.differential.operands import CASES, KINDS, cases

FORMS_PER_KERNEL = 128
WARP = 32

# What a form can name, beside its operands. The addresses are of 32 bytes that are the thread's
# own, and the global ones start out holding its operands. `tile` and `operands` are lane 0's.
NAMES = {
    "global": '"l"(__cvta_generic_to_global(in))',
    "shared": '"r"((unsigned)__cvta_generic_to_shared(tile + 4 * threadIdx.x))',
    "local": '"l"(__cvta_generic_to_local(own))',
    "generic_global": '"l"(in)',
    "generic_shared": '"l"(tile + 4 * threadIdx.x)',
    "generic_local": '"l"(own)',
    "tile": '"r"((unsigned)__cvta_generic_to_shared(tile))',
    "operands": '"l"(__cvta_generic_to_global(in - 4 * threadIdx.x))',
    "lane": '"r"(threadIdx.x)',
    "results": '"l"(__cvta_generic_to_global(out))',
}
# The CPU device interprets an instruction that has a guard. So `always` on the loads and stores
# around a form leaves its native tier a tenth as much to compile.
TEMPORARIES = ".reg .pred p, q, always; .reg .b16 h; .reg .b32 t, u; setp.eq.u32 always, 0, 0"

KERNEL = """
__global__ void evaluate(unsigned long long *in, unsigned long long *out) {
    [[maybe_unused]] __shared__ __align__(32) unsigned long long tile[4 * 32];
    [[maybe_unused]] alignas(16) unsigned long long own[4];
    in += 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    out += 2 * (blockIdx.x * blockDim.x + threadIdx.x);
%s
}
"""
HOST = """
void exchange(void (*launch)(unsigned long long *, unsigned long long *), size_t cases) {
    unsigned long long *host = (unsigned long long *)malloc(32 * cases), *in, *out;
    FILE *file = fopen("operands.bin", "rb");
    if (fread(host, 32, cases, file) != cases) abort();
    fclose(file);
    cudaMalloc(&in, 32 * cases);
    cudaMalloc(&out, 16 * cases);
    cudaMemcpy(in, host, 32 * cases, cudaMemcpyHostToDevice);
    cudaMemset(out, 0, 16 * cases);
    launch(in, out);
    cudaMemcpy(host, out, 16 * cases, cudaMemcpyDeviceToHost);
    file = fopen("results.bin", "wb");
    fwrite(host, 16, cases, file);
    fclose(file);
    cudaFree(in);
    cudaFree(out);
    free(host);
}
void launch(unsigned long long *in, unsigned long long *out) { evaluate<<<%d, %d>>>(in, out); }
exchange(launch, %d);
"""


def _load(name, kind, address):
    if kind == "pred":
        return f".reg .pred {name}; @always ld.global.b32 t, {address}; setp.ne.b32 {name}, t, 0"
    return (
        f".reg .b{KINDS[kind].bits} {name}; @always ld.global.b{KINDS[kind].bits} {name}, {address}"
    )


def _clear(name, kind):
    word = "pred" if kind == "pred" else f"b{KINDS[kind].bits}"
    return f".reg .{word} {name}; mov.{word} {name}, 0"


def _store(name, kind, address):
    if kind == "pred":
        return f"selp.b32 t, 1, 0, {name}; @always st.global.b32 {address}, t"
    return f"@always st.global.b{KINDS[kind].bits} {address}, {name}"


def _statement(form):
    if form.code.startswith("__"):
        return f"{{ [[maybe_unused]] unsigned a = in[0], b = in[1]; out[0] = {form.code}; }}"
    parts = [TEMPORARIES]
    parts += [_load(INPUTS[i], kind, f"[$global+{8 * i}]") for i, kind in enumerate(form.inputs)]
    parts += [_clear(RESULTS[i], kind) for i, kind in enumerate(form.results)]
    parts += [form.code.replace("%", "%%")]
    parts += [
        _store(RESULTS[i], kind, f"[$results+{8 * i}]") for i, kind in enumerate(form.results)
    ]
    text = "; ".join(parts)
    used = list(dict.fromkeys(re.findall(r"\$(\w+)", text)))
    text = re.sub(r"\$(\w+)", lambda match: f"%{used.index(match[1])}", text)
    return f'asm volatile("{{ {text}; }}" :: {", ".join(NAMES[name] for name in used)} : "memory");'


def kernel_source(forms):
    step = f"in += {4 * CASES}, out += {2 * CASES};"
    return KERNEL % "\n".join(f"    {_statement(form)} {step}" for form in forms)


@functools.cache
def operand_bytes(kinds):
    return b"".join(struct.pack("<4Q", *(*case, 0, 0, 0)[:4]) for case in cases(kinds))


def evaluate(kernel, forms):
    """Yields each form with a tuple of results for each case, or with the text of its error."""
    for start in range(0, len(forms), FORMS_PER_KERNEL):
        yield from _evaluate_together(kernel, forms[start : start + FORMS_PER_KERNEL])


def _evaluate_together(kernel, forms):
    (kernel.cwd / "operands.bin").write_bytes(b"".join(operand_bytes(f.inputs) for f in forms))
    result = kernel.run(kernel_source(forms) + HOST % (CASES // WARP, WARP, len(forms) * CASES))
    if result.status == "ok":
        rows = list(struct.iter_unpack("<2Q", (kernel.cwd / "results.bin").read_bytes()))
        for index, form in enumerate(forms):
            own = rows[index * CASES : (index + 1) * CASES]
            yield form, [row[: len(form.results)] for row in own]
    elif len(forms) == 1:
        yield forms[0], f"{result.ename}: {result.reply['evalue'].splitlines()[0]}"
    else:
        # Halved until the forms at fault stand alone, so that they hide no others.
        yield from _evaluate_together(kernel, forms[: len(forms) // 2])
        yield from _evaluate_together(kernel, forms[len(forms) // 2 :])
