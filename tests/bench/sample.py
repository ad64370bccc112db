"""The small notebook that the waits are measured on: a kernel, its array, and its launch."""

from tests.bench import nvcc
from tests.bench.race import new_number

ALLOCATE = """
int n = 1000;
float *y;
cudaMalloc(&y, n * sizeof(float));
"""


def definition(offset, name="scale"):
    return f"""
__global__ void {name}(int n, float a, float *y) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * i + {offset};
}}
"""


def launch(extra=0, name="scale", array="y"):
    return rf"""
{name}<<<(n + 255) / 256, 256>>>(n, 2.0f, {array});
float last;
cudaMemcpy(&last, {array} + n - 1, sizeof last, cudaMemcpyDeviceToHost);
printf("%.0f\n", last + {extra});
"""


def answer(offset, extra=0):
    """What launch(extra) prints after definition(offset)."""
    return 2 * 999 + offset + extra


def all_new():
    """A cell that is new to both compilers, and its answer."""
    offset, extra = new_number(), new_number()
    return definition(offset) + launch(extra), answer(offset, extra)


def seconds_with_nvcc(folder):
    offset = new_number()
    text = nvcc.program(definition(offset), ALLOCATE + launch())
    return nvcc.seconds_to_print(answer(offset), folder, text)
