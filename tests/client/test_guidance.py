"""What icuda says to a user who is lost: %help, and the errors for text that is not yet code."""

import pytest


def test_help_lists_the_magics_and_shows_a_form(kernel):
    listed = {line.split()[0] for line in kernel.ok("%help").stdout.splitlines() if line}
    assert {"%array", "%%tune", "%timeit", "!"} <= listed
    for name in ("timeit", "%timeit"):
        assert "%%timeit [--warm]" in kernel.ok(f"%help {name}").stdout
    assert "nonesuch" in kernel.fails("UsageError", "%help nonesuch").text


@pytest.mark.parametrize(
    "line",
    [
        "printf(“a :) %d\\n”, 1);",
        'printf("hello”);',
        "char c = \u2018x\u2019;",
        "#include “stdio.h”",
        "#define NAME “x”",
        "%array char a[2] = \u2018x\u2019",
    ],
)
def test_a_curly_quote_is_named_at_its_line(kernel, line):
    message = kernel.fails("CompileError", f"int n = 1;\n{line}").reply["evalue"]
    assert "In[1]:2" in message
    assert "curly quote" in message


def test_curly_quotes_are_text_in_strings_comments_and_shell_lines(kernel):
    result = kernel.ok('#define A "“a”" // “b”\nputs(A); /* “c” */\n!echo “d”')
    assert result.stdout == "“a”\n“d”\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("int a = 5 \u2013 3;", "\u2013 is a dash"),
        ("float e = 1e\u22125f;", "with a plain -"),
        ("bool b = n ≤ 2;", "with <="),
        ("/* to do\nint a;", "this comment is never closed"),
        ('puts("abc);', "this quote is never closed"),
        ('puts("abc\\");', "this quote is never closed"),
        ('auto s = R"(a"b\nc', "this quote is never closed"),
        ("char c = ';", "this quote is never closed"),
    ],
)
def test_a_slip_of_typing_gets_one_message_at_its_line(kernel, line, message):
    (headline,) = kernel.fails("CompileError", f"int n = 1;\n{line}").reply["evalue"].splitlines()
    assert headline.startswith("In[1]:2: ")
    assert message in headline


def test_prose_under_a_conditional_may_have_an_apostrophe(kernel):
    cell = "int f() {\n#if 0\nit's off\n#endif\nreturn 1'000;\n}\nf()"
    assert kernel.ok(cell).value == "1000"
