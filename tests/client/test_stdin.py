"""Standard input, in ordinary cells and in programs."""

import pytest
from harness import PATIENCE_S

READERS = {
    "scanf": 'int n = 0; scanf("%d", &n);',
    "getchar": "int n = getchar() - '0';",
    "fgets": 'char text[9] = ""; fgets(text, sizeof text, stdin); int n = atoi(text);',
    "cin": "int n = 0; std::cin >> n;",
    "fast cin": "std::ios::sync_with_stdio(false); int n = 0; std::cin >> n;",
    "read": 'char text[9] = ""; read(0, text, 8); int n = atoi(text);',
}
HEADERS = "#include <iostream>\n#include <unistd.h>\n"
ECHO = 'int n = 0; int got = scanf("%d", &n); printf("%d %d\\n", got, n);'


def program(statements):
    return f"int main() {{ {statements} }}"


def test_every_reader_prompts(kernel):
    for name, reader in READERS.items():
        assert kernel.ok(f'{HEADERS}{reader} printf("%d", n);', inputs=["7"]).stdout == "7", name


def test_a_program_prompts_for_each_line(kernel):
    code = HEADERS + program("int a, b, c; std::cin >> a >> b >> c; std::cout << a + b + c;")
    assert kernel.ok(code, inputs=["1 2", "4"]).stdout == "7"


def test_input_ends_at_once_where_the_client_takes_no_prompts(kernel):
    assert kernel.ok(ECHO).stdout == "-1 0\n"
    assert kernel.ok(program(ECHO)).stdout == "-1 0\n"


def test_neither_unread_input_nor_its_end_reaches_the_next_cell(kernel):
    cell = HEADERS + "int n = 0; std::cin >> n; std::cout << n;"
    assert kernel.ok(cell, inputs=["1 2"]).stdout == "1"
    assert kernel.ok(cell, inputs=["\x04"]).stdout == "0"
    assert kernel.ok(cell, inputs=["3"]).stdout == "3"


def test_a_file_stands_in_for_the_user_until_the_cell_ends(kernel, tmp_path):
    (tmp_path / "numbers").write_text("12\n13\n")
    assert kernel.ok(f'freopen("numbers", "r", stdin); {ECHO} fclose(stdin);').stdout == "1 12\n"
    assert kernel.ok(ECHO, inputs=["5"]).stdout == "1 5\n"


@pytest.mark.parametrize("shape", [str, program])
def test_the_question_shows_first_and_an_interrupt_ends_the_wait(kernel, shape):
    kernel.ok("int *held = new int(3);")
    request = kernel.client.execute(shape('printf("how many? "); getchar(); puts("on");'))
    assert kernel.client.get_stdin_msg(timeout=PATIENCE_S)["msg_type"] == "input_request"
    result = kernel.collect(request, interrupt_on="how many? ")
    assert (result.ename, result.stdout) == ("KeyboardInterrupt", "how many? ")
    assert kernel.ok(f'printf("%d ", *held); {ECHO}', inputs=["5"]).stdout == "3 1 5\n"


def test_a_command_that_polls_sees_the_end_where_the_client_takes_no_prompts(kernel):
    assert kernel.ok("!read -t 60 line; echo $?").stdout == "1\n"


def test_a_command_gets_a_line_that_is_longer_than_a_pipe(kernel):
    assert kernel.ok("!head -n 1 | wc -c", inputs=["x" * 200_000]).stdout == "200001\n"
