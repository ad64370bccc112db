"""`icuda run`, as a command among others."""

import os
import pty
import signal
import subprocess

import pytest
from harness import BINARY, PATIENCE_S

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("assert", "signal", "stdio", "stdlib", "unistd")
)
FILL = """
__global__ void fill(int *a, int n) { if (threadIdx.x < n) a[threadIdx.x] = 7; }
int main() {
    int *a, last;
    cudaMalloc(&a, 8 * sizeof(int));
    fill<<<1, 32>>>(a, COUNT);
    cudaMemcpy(&last, a + 7, sizeof last, cudaMemcpyDeviceToHost);
    printf("%d\\n", last);
}
"""
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


@pytest.fixture
def start(tmp_path):
    started = []

    def start(code, *arguments, name="prog.cu", **streams):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(code if isinstance(code, bytes) else (HEADERS + code).encode())
        command = [BINARY, "run", name, *arguments]
        started.append(subprocess.Popen(command, cwd=tmp_path, **PIPES | streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def run(start):
    def run(*arguments, input=None, **options):
        process = start(*arguments, **options)
        out, err = process.communicate(input, timeout=PATIENCE_S)
        return process.returncode, out, (err or b"").decode()

    return run


def test_stdout_is_the_programs_and_the_timings_go_to_stderr(run):
    status, out, err = run(FILL, "-o", "unmade", "-DCOUNT=8")
    assert (status, out) == (0, b"7\n")
    assert "fill" in err and "Checked: 1 of 1" in err


@pytest.mark.parametrize("name", ["prog.cu", 'a folder/it\'s "é" 100%s.cu'])
def test_a_fault_names_the_file_and_quotes_its_line(run, name):
    status, out, err = run(FILL, "-DCOUNT=9", name=name)
    assert (status, out) == (1, b"")
    assert "InvalidAccess" in err and "a[8]" in err
    assert f"{name}:7   __global__ void fill" in err


def test_several_sources_make_one_program(run, tmp_path):
    (tmp_path / "size.h").write_text("#ifdef WIDE\n#define SIZE 8\n#else\n#define SIZE 4\n#endif\n")
    (tmp_path / "kernel.cu").write_text(
        '#include "size.h"\n__global__ void say(int n) { printf("%d %d\\n", n, SIZE); }\n'
        "void launch(int n) { say<<<1, 1>>>(n); cudaDeviceSynchronize(); }\n"
    )
    wide = '#define WIDE\n#include "size.h"\nint wide() { return SIZE; }\n'
    (tmp_path / "wide.cpp").write_text(wide)
    (tmp_path / "plain.c").write_text(
        "#include <stdlib.h>\nint plain(void) { int *new = calloc(1, 4); return *new + BASE; }\n"
    )
    main = 'void launch(int); int wide(); extern "C" int plain();\n'
    main += "int main() { launch(wide() + plain()); }"
    others = "kernel.cu", "-DBASE=100", "wide.cpp", "plain.c"
    status, out, err = run(main, *others, name="main.cpp")
    assert (status, out) == (0, b"108 4\n") and "Checked: 1 of 1" in err
    (tmp_path / "wide.cpp").write_text(wide.replace("return SIZE", "return 2 * SIZE"))
    assert run(main, *others, name="main.cpp")[1] == b"116 4\n"
    (tmp_path / "wide.cpp").write_text(wide.replace("return SIZE", "return missing"))
    status, _, err = run(main, *others, name="main.cpp")
    assert status == 1 and "wide.cpp:3" in err and "missing" in err


def test_a_program_can_start_itself(run):
    code = """
    #include <sys/wait.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        char own[40];
        if (argc == 1 && fork())
            return wait(nullptr) < 0;
        sprintf(own, "%d %d", getpid(), getppid());
        if (argc == 1)
            return execl(argv[0], argv[0], "it's me", own, nullptr);
        printf("%s %d %d\\n", argv[1], COUNT, strcmp(argv[2], own) == 0);
    }
    """
    assert run(code, "-DCOUNT=3")[:2] == (0, b"it's me 3 1\n")


def test_the_check_has_three_levels(run):
    race = """
    __global__ void turn(int *a) {
        __shared__ int s[64];
        s[threadIdx.x] = threadIdx.x;
        a[threadIdx.x] = s[63 - threadIdx.x];
    }
    int main() { int *a; cudaMalloc(&a, 256); turn<<<1, 64>>>(a); cudaDeviceSynchronize(); }
    """
    status, _, err = run(race, "--check", "full")
    assert status == 1 and "DataRace" in err
    status, _, err = run(FILL, "--check=off", "-DCOUNT=8")
    assert status == 0 and "Checked: 1" not in err


def test_a_compile_error_names_the_file(run):
    status, out, err = run("int main() { return missing; }")
    assert (status, out) == (1, b"")
    assert err.startswith("CompileError") and "prog.cu:6" in err


def test_a_failed_device_assert_is_reported_once_with_its_line(run):
    status, _, err = run("""
    __global__ void doubt() { assert(threadIdx.x < 3); }
    int main() { doubt<<<1, 64>>>(); cudaDeviceSynchronize(); }
    """)
    assert status == 1 and "DeviceAssert" in err and "prog.cu:7" in err and "icuda@" not in err


@pytest.mark.parametrize(
    ("ending", "status"),
    [("return 3;", 3), ("exit(258);", 2), ("_exit(5);", 5), ("exit(256);", 0), ("", 0)],
)
def test_the_status_is_the_programs_with_no_remark(run, ending, status):
    assert run(f"int main() {{ {ending} }}") == (status, b"", "")


@pytest.mark.parametrize(
    ("ending", "number"),
    [
        ("abort();", signal.SIGABRT),
        ("throw 5;", signal.SIGABRT),
        ("*(volatile int *)0 = 1;", signal.SIGSEGV),
    ],
)
def test_a_crash_has_a_report_and_a_shells_status(run, ending, number):
    status, _, err = run(f"int main() {{ {ending} }}")
    assert status == 128 + number and "HostCrash" in err and "prog.cu:6" in err


@pytest.mark.parametrize(
    "ending",
    [
        "abort();",
        "*(volatile int *)0 = 1;",
        "std::thread([] { *(volatile int *)0 = 1; }).join();",
        "std::thread([] { exit(3); }).join();",
        "int *a; cudaMalloc(&a, 4); past<<<1, 1>>>(a); cudaDeviceSynchronize();",
    ],
)
def test_stdout_is_buffered_and_no_ending_loses_it(run, ending):
    status, out, _ = run(f"""#include <thread>
    __global__ void past(int *a) {{ a[1] = 0; }}
    int main() {{ printf("held"); if (write(1, "first ", 6) == 6) {{ {ending} }} }}""")
    assert status != 0 and out == b"first held"


def test_arguments_arrive_as_they_were_given(run):
    echo = 'int main(int n, char **v) { while (*++v) printf("[%s]", *v); }'
    arguments = ["a b", "", "--check", "--", "$x", b"\xff"]
    assert run(echo, "--", *arguments)[:2] == (0, b"[a b][][--check][--][$x][\xff]")


def test_any_bytes_pass_from_stdin_to_stdout(run):
    data = bytes(range(256)) * 4096
    copy = "int main() { for (int c; (c = getchar()) != EOF;) putchar(c); }"
    assert run(copy, input=data) == (0, data, "")


def test_two_streams_in_one_pipe_keep_their_order(run):
    code = """int main() {
        for (int i = 0; i < 200; i++) fputs("o", stdout), fflush(stdout), fputs("e", stderr);
    }"""
    assert run(code, stderr=subprocess.STDOUT)[1] == b"oe" * 200


def test_closed_streams_are_empty(run):
    code = 'int main() { puts("lost"); return getchar() == EOF && write(1, "x", 1) == 1 ? 7 : 1; }'
    assert run(code, stdin=None, stdout=None, preexec_fn=lambda: os.closerange(0, 2))[0] == 7


def test_a_reader_that_leaves_ends_it_quietly(start):
    process = start('int main() { for (;;) puts("y"); }')
    assert process.stdout.readline() == b"y\n"
    process.stdout.close()
    assert process.wait(PATIENCE_S) == -signal.SIGPIPE
    assert process.stderr.read() == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_an_endless_kernel(start, number):
    process = start("""
    __global__ void spin(volatile int *a) { while (!*a) {} }
    int main() {
        int *a; cudaMalloc(&a, 4); cudaMemset(a, 0, 4);
        puts("ready"); fflush(stdout);
        spin<<<1, 1>>>(a); cudaDeviceSynchronize();
    }
    """)
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(number)
    assert process.communicate(timeout=PATIENCE_S)[0] == b""  # So no child holds the pipe.
    assert process.returncode == -number


def test_a_signal_ends_a_compile(start, tmp_path):
    os.mkfifo(tmp_path / "slow.h")
    process = start("#include <slow.h>\nint main() {}", "-I.")
    with open(tmp_path / "slow.h", "w"):
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == -signal.SIGINT


def test_a_program_can_read_its_terminal_and_handle_ctrl_c(tmp_path):
    (tmp_path / "prog.cu").write_text(
        HEADERS
        + """
    volatile sig_atomic_t heard;
    int main() {
        int n;
        signal(SIGINT, [](int) { heard = heard + 1; });
        if (scanf("%d", &n) == 1) printf("twice %d, tty %d.\\n", 2 * n, isatty(1));
        while (!heard) usleep(1000);
        usleep(100000);
        return 40 + heard;
    }
    """
    )
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", BINARY, "run", "prog.cu"]
    with subprocess.Popen(command, cwd=tmp_path, **dict.fromkeys(PIPES, theirs)) as process:
        os.close(theirs)
        os.write(ours, b"21\n")
        shown = b""
        while b"twice 42, tty 1." not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"\x03")
        assert process.wait(PATIENCE_S) == 41
    os.close(ours)


def test_a_header_is_found_beside_the_file(run, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/size.h").write_text("#define COUNT 8\n")
    assert run('#include "size.h"\n' + FILL, name="src/prog.cu")[:2] == (0, b"7\n")


def test_a_file_with_no_main_is_a_cell(run):
    status, out, err = run('%array float x[4] = i\nprintf("hello\\n");\nx')
    assert (status, out) == (0, b"hello\n") and "float" in err


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_a_file_from_another_system_runs(run, line_end):
    code = b'\xef\xbb\xbf#include <stdio.h>\r\n// caf\xe9\r\nint main() {\r\n puts("hi");\r\n}\r\n'
    assert run(code.replace(b"\r\n", line_end)) == (0, b"hi\n", "")


@pytest.mark.parametrize(
    ("code", "arguments", "cause"),
    [
        ("int main() {}".encode("utf-16"), [], "UTF-16"),
        (b"\0", [], "NUL"),
        (b"", [], "is empty"),
        (b" " * (9 << 20), [], "8 MiB"),
        (b"int main() {}", ["--check", "maybe"], "on, full or off"),
        (b"int main() {}", ["--no-such-flag"], "--no-such-flag"),
        (b"int main() {}", ["other.cu"], "cannot read other.cu"),
    ],
    ids=["utf-16", "nul", "empty", "large", "level", "flag", "two files"],
)
def test_bad_input_is_refused_by_its_cause(run, code, arguments, cause):
    status, out, err = run(code, *arguments)
    assert status != 0 and out == b"" and cause in err


@pytest.mark.parametrize(("path", "cause"), [("absent.cu", "No such file"), (".", "directory")])
def test_what_cannot_be_read_is_named(tmp_path, path, cause):
    done = subprocess.run([BINARY, "run", path], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and path in done.stderr and cause in done.stderr
