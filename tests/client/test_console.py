"""`jupyter console` in a terminal."""

import sys

import pexpect
import pytest
from harness import PATIENCE_S

# The console gives up on is_complete for good after one late answer, and a busy machine is late.
OPTIONS = [
    "--kernel=icuda",
    "--no-confirm-exit",
    f"--ZMQTerminalInteractiveShell.kernel_is_complete_timeout={PATIENCE_S}",
]


class Console:
    def __init__(self, terminal):
        self.terminal = terminal
        self.wait_for("cells of CUDA C")
        self.wait_for_prompt(1)

    def wait_for(self, *texts):
        for text in texts:
            self.terminal.expect_exact(text)

    def wait_for_prompt(self, number):
        self.terminal.expect(rf"In \[(\x1b\[[\d;]*m)*{number}\D")

    def type(self, text):
        self.terminal.send(text.replace("\n", "\r"))


@pytest.fixture
def console(tmp_path, jupyter_env):
    env = jupyter_env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    arguments = ["-m", "jupyter_console", *OPTIONS]
    with pexpect.spawn(
        sys.executable, arguments, cwd=tmp_path, env=env, encoding="utf-8", timeout=PATIENCE_S
    ) as terminal:
        yield Console(terminal)
        if terminal.isalive():
            terminal.sendeof()
            terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


def test_a_kernel_is_typed_line_by_line_and_launched(console):
    console.type("__global__ void fill(int *a)\n{\na[threadIdx.x] = 7;\n}\n")
    console.wait_for("fill: ", "registers")
    console.wait_for_prompt(2)
    console.type("%array int a[4]\n")
    console.wait_for_prompt(3)
    console.type("fill<<<1, 4>>>(a); a\n")
    console.wait_for("median time", "[7, 7, 7, 7]")
    console.wait_for_prompt(4)


def test_tab_completes_and_a_question_explains(console):
    console.type("cudaDeviceSynch\t")
    console.wait_for("ronize")
    console.type("?\n")
    console.wait_for("Wait for compute device to finish")
    console.wait_for_prompt(2)


def test_an_error_an_interrupt_and_a_prompt_each_return_to_the_console(console):
    console.type("nowhere\n")
    console.wait_for("CompileError")
    console.wait_for_prompt(2)
    console.type('printf("%d\\n", 111 * 111); for (volatile int on = 1; on;) {}\n')
    console.wait_for("12321")
    console.terminal.sendintr()
    console.wait_for("KeyboardInterrupt")
    console.wait_for_prompt(3)
    console.type('int n; printf("%d? ", 111 * 11); scanf("%d", &n); n * 2\n')
    console.wait_for("1221? ")
    console.type("4321\n")
    console.wait_for("8642")
    console.wait_for_prompt(4)


def test_a_picture_is_shown_as_its_text(console):
    console.type("%array float ramp[1000] = i\n")
    console.wait_for_prompt(2)
    console.type("ramp\n")
    console.wait_for("sum 499500")
    console.wait_for_prompt(3)


def test_wide_structs_have_a_line_each(console):
    console.type("struct Wide { long first_of_the_members, second_of_the_members; };\n")
    console.wait_for_prompt(2)
    console.type("%array Wide wide[500] = Wide{i, i}\n")
    console.wait_for_prompt(3)
    console.type("wide\n")
    console.wait_for("[{first_of_the_members: 0,", "\n ...,\r\n {first_of_the_members: 497,")
    console.wait_for_prompt(4)


def test_exit_leaves_but_a_variable_keeps_its_name(console):
    console.type("int quit = 111 * 111;\n")
    console.wait_for_prompt(2)
    console.type("quit\n")
    console.wait_for("12321")
    console.wait_for_prompt(3)
    console.type("exit\n")
    console.terminal.expect(pexpect.EOF)
    assert console.terminal.wait() == 0
