"""Jupyter's own conformance suite, jupyter_kernel_test."""

from unittest import mock

import jupyter_kernel_test as suite
import pytest
from harness import PATIENCE_S


@pytest.fixture(scope="module", autouse=True)
def installed(jupyter_env):
    with mock.patch.dict("os.environ", jupyter_env):
        yield


class TestConformance(suite.KernelTests):
    kernel_name = "icuda"
    language_name = "cuda-cpp"
    file_extension = ".cu"

    code_hello_world = '__global__ void greet() { printf("hello, world\\n"); }\ngreet<<<1, 1>>>();'
    code_stderr = 'fputs("a warning\\n", stderr);'
    code_generate_error = "int n = nowhere;"
    code_inspect_sample = "cudaMalloc"
    completion_samples = [
        {"text": "cudaDeviceSynch", "matches": ["cudaDeviceSynchronize"]},
        {"text": "threadIdx.", "matches": ["x", "y", "z"]},
        {"text": "%occ", "matches": ["%occupancy"]},
    ]
    complete_code_samples = ["int x = 1;", "6 * 7", "__global__ void k() {\n}"]
    incomplete_code_samples = ["int f(int x)", "__global__ void k() {", "/* note"]
    invalid_code_samples = ["f(]", "}"]
    code_execute_result = [
        {"code": "6 * 7", "result": "42"},
        {"code": "1.0f / 4", "result": "0.25"},
    ]
    code_display_data = [
        {"code": "%array int few[2]\n%arrays", "mime": "text/html"},
        {"code": "%array float ramp[1000] = i\nramp", "mime": "image/png"},
        {"code": "cudaMalloc?", "mime": "text/plain"},
    ]
    code_history_pattern = "6 ? 7"
    supported_history_operations = ("tail", "range", "search")

    # These do not apply. `name?` is a display, which nbconvert and papermill keep and a page is
    # not; an animation updates its own display, and clears nothing.
    test_pager = test_clear_output = None

    # The suite takes a tenth of a second of silence for the end, which a busy machine can outlast.

    def flush_channels(self):
        request = self.kc.kernel_info()
        for channel in (self.kc.shell_channel, self.kc.iopub_channel):
            while True:
                message = channel.get_msg(timeout=PATIENCE_S)
                is_busy = message["content"].get("execution_state") == "busy"
                if message["parent_header"].get("msg_id") == request and not is_busy:
                    break

    def execute_helper(self, code, **options):
        channel = self.kc.iopub_channel
        receive = channel.get_msg
        with mock.patch.object(channel, "get_msg", lambda timeout: receive(timeout=PATIENCE_S)):
            return super().execute_helper(code, **options | {"timeout": PATIENCE_S})


class TestWelcome(suite.IopubWelcomeTests):
    kernel_name = "icuda"
    support_iopub_welcome = True
