"""Requests, their order and their stopping, as jupyter_client sees them."""

import os
import signal
import time

import pytest
import zmq
from harness import PATIENCE_S, POLL_S
from jupyter_client.session import Session

ENDLESS = 'printf("started\\n"); fflush(stdout);\nfor (volatile bool on = true; on;) {}'
HELLO = 'printf("hello\\n");'
BROKEN = "int n = missing;"


def send(kernel, msg_type, content):
    """`content` may be bytes, which go as they are."""
    session = kernel.client.session
    return session.send(kernel.client.shell_channel.socket, msg_type, content)["header"]["msg_id"]


def ask(kernel, msg_type, **content):
    return kernel.collect(send(kernel, msg_type, content)).reply


def ask_control(kernel, msg_type, **content):
    kernel.client.control_channel.send(kernel.client.session.msg(msg_type, content))
    return kernel.client.control_channel.get_msg(timeout=PATIENCE_S)["content"]


def published(kernel, request):
    """Yields the request's iopub messages up to its idle."""
    while True:
        message = kernel.client.get_iopub_msg(timeout=PATIENCE_S)
        if message["parent_header"].get("msg_id") == request:
            yield message
            if message["content"].get("execution_state") == "idle":
                return


def kinds(messages):
    return [message["content"].get("execution_state", message["msg_type"]) for message in messages]


def start_endless(kernel, **options):
    request = kernel.client.execute(ENDLESS, **options)
    assert any("started" in each["content"].get("text", "") for each in published(kernel, request))
    return request


def wait_until_queued(kernel):
    """Shell has no acknowledgement; round trips on control give its messages time to arrive."""
    for _ in range(50):
        ask_control(kernel, "kernel_info_request")


def exit_status(kernel):
    return kernel.manager.provisioner.process.wait(PATIENCE_S)


def test_kernel_info_describes_the_language(kernel):
    info = ask(kernel, "kernel_info_request")
    assert (info["status"], info["protocol_version"]) == ("ok", "5.5")
    wanted = {"name": "cuda-cpp", "file_extension": ".cu", "pygments_lexer": "cuda"}
    wanted |= {"mimetype": "text/x-c++src", "codemirror_mode": "text/x-c++src"}
    assert wanted.items() <= info["language_info"].items()


def test_a_cell_publishes_its_input_output_and_result_in_order(kernel):
    result = kernel.ok(HELLO + "\n6 * 7")
    assert kinds(result.messages) == ["busy", "execute_input", "stream", "execute_result", "idle"]
    assert (result.stdout, result.value) == ("hello\n", "42")
    numbered = [result.reply, *result.contents("execute_input", "execute_result")]
    assert [content["execution_count"] for content in numbered] == [1, 1, 1]


def test_a_failure_is_published_and_replied_alike(kernel):
    result = kernel.fails("CompileError", BROKEN)
    (error,) = result.contents("error")
    assert error.items() <= result.reply.items()
    stressed = error["evalue"].replace("In[1]:1", "\x1b[1mIn[1]:1\x1b[0m")
    assert error["traceback"][0] == f"\x1b[1mCompileError\x1b[0m: {stressed}"
    assert "\x1b" not in error["evalue"]
    assert "\n" not in error["evalue"]
    assert "In[1]:1" in result.text


def test_silent_and_unstored_cells_take_no_number(kernel):
    assert kinds(kernel.ok(HELLO + "\n6 * 7", silent=True).messages) == ["busy", "idle"]
    assert kernel.ok(HELLO, store_history=False).stdout == "hello\n"
    assert kernel.ok(HELLO).reply["execution_count"] == 1


def test_user_expressions_succeed_and_fail_one_by_one(kernel):
    result = kernel.ok("", user_expressions={"good": "6 * 7", "bad": "missing"})
    good, bad = (result.reply["user_expressions"][name] for name in ("good", "bad"))
    assert (good["status"], good["data"]["text/plain"]) == ("ok", "42")
    assert (bad["status"], bad["ename"]) == ("error", "CompileError")
    assert result.text == ""


def test_missing_fields_take_their_defaults(kernel):
    assert ask(kernel, "execute_request")["status"] == "ok"
    assert ask(kernel, "execute_request", code=HELLO)["execution_count"] == 2


@pytest.mark.parametrize(
    "content", [b"{", b"[]", b'{"code": "\\ud800"}', b'{"code": "int a;\\u0000"}', b'{"code": 1}']
)
def test_an_unreadable_cell_is_refused(kernel, content):
    result = kernel.collect(send(kernel, "execute_request", content))
    assert result.ename == "UsageError"
    assert kinds(result.messages) == ["busy", "error", "idle"]


def test_any_other_unreadable_request_is_refused(kernel):
    assert kernel.collect(send(kernel, "complete_request", b"{")).ename == "UsageError"


def test_an_unknown_request_gets_busy_and_idle(kernel):
    assert kinds(published(kernel, send(kernel, "dance_request", {}))) == ["busy", "idle"]


def test_comms_are_closed_at_once(kernel):
    request = send(kernel, "comm_open", {"comm_id": "c", "target_name": "t", "data": {}})
    _, closing, _ = published(kernel, request)
    assert (closing["msg_type"], closing["content"]) == ("comm_close", {"comm_id": "c", "data": {}})
    assert ask(kernel, "comm_info_request") == {"status": "ok", "comms": {}}


def test_editing_requests_get_replies_of_the_right_shape(kernel):
    completion = ask(kernel, "complete_request", code="zzz", cursor_pos=3)
    assert (completion["matches"], completion["cursor_end"]) == ([], 3)
    assert ask(kernel, "inspect_request", code="zzz", cursor_pos=3)["found"] is False
    assert ask(kernel, "is_complete_request", code="zzz")["status"] == "complete"


def test_history_has_tail_range_and_search(kernel):
    for code in ("6 * 7", HELLO, "6 * 7"):
        kernel.ok(code)

    def history(access, **query):
        return ask(kernel, "history_request", hist_access_type=access, **query)["history"]

    assert history("tail", n=2) == [[1, 2, HELLO], [1, 3, "6 * 7"]]
    assert history("tail", n=2, output=True) == [[1, 2, [HELLO, None]], [1, 3, ["6 * 7", "42"]]]
    assert history("range", session=0, start=2, stop=3) == [[1, 2, HELLO]]
    assert history("range", session=-1, start=1) == []
    assert history("search", pattern="6*") == [[1, 1, "6 * 7"], [1, 3, "6 * 7"]]
    assert history("search", pattern="6*", unique=True) == [[1, 3, "6 * 7"]]


@pytest.mark.parametrize(("stop_on_error", "status"), [(True, "aborted"), (False, "ok")])
def test_a_failure_decides_the_cells_queued_behind_it(kernel, stop_on_error, status):
    failing = start_endless(kernel, stop_on_error=stop_on_error)
    queued, other = kernel.client.execute(HELLO), kernel.client.kernel_info()
    wait_until_queued(kernel)
    kernel.interrupt()
    assert kernel.collect(failing).ename == "KeyboardInterrupt"
    later = kernel.client.execute(HELLO)
    statuses = [kernel.collect(request).status for request in (queued, other, later)]
    assert statuses == [status, "ok", "ok"]


def test_any_bytes_reach_the_client_as_text(kernel):
    result = kernel.ok(r'fwrite("a\0\xe2\x82\xac\xff" "z", 1, 7, stdout);')
    assert result.stdout == "a\0€\ufffdz"


@pytest.mark.parametrize(
    "cell",
    [
        "for (int c = 0; c < 256; c++) putchar(c);",
        "int main() { for (int c = 0; c < 256; c++) putchar(c); }",
        r"""!for c in {0..255}; do printf "\\x$(printf %x $c)"; done""",
    ],
)
def test_all_byte_values_print(kernel, cell):
    assert kernel.ok(cell).stdout == bytes(range(256)).decode(errors="replace")


def test_a_kernel_prints_all_byte_values(kernel):
    cell = (
        '__global__ void say() { for (int c = 1; c < 256; c++) printf("%c", c); }\nsay<<<1, 1>>>();'
    )
    assert kernel.ok(cell).stdout == bytes(range(1, 256)).decode(errors="replace")


def test_500_queued_cells_answer_in_order(kernel):
    kernel.ok("int turn = 0;")
    requests = [kernel.client.execute('printf("%d", turn++);') for _ in range(500)]
    results = [kernel.collect(request) for request in requests]
    assert [result.stdout for result in results] == [str(turn) for turn in range(500)]
    assert [result.reply["execution_count"] for result in results] == list(range(2, 502))


def test_two_clients_share_the_notebook_and_keep_their_own_replies(kernel):
    other = kernel.manager.client(session=Session(key=kernel.client.session.key))
    other.start_channels()
    try:
        other.wait_for_ready(PATIENCE_S)
        asking = other.execute('int n = 0; scanf("%d", &n);', allow_stdin=True)
        assert other.get_stdin_msg(timeout=PATIENCE_S)["parent_header"]["msg_id"] == asking
        waiting = kernel.client.execute("n + 1")
        other.input("41")
        assert kernel.collect(waiting).value == "42"
        assert not kernel.client.stdin_channel.msg_ready()

        endless = other.execute(ENDLESS)
        assert any(
            "started" in each["content"].get("text", "") for each in published(kernel, endless)
        )
        kernel.interrupt()
        replies = {}
        while endless not in replies:
            reply = other.get_shell_msg(timeout=PATIENCE_S)
            if reply["msg_type"] == "execute_reply":
                replies[reply["parent_header"]["msg_id"]] = reply["content"]["status"]
        assert replies == {asking: "ok", endless: "error"}
    finally:
        other.stop_channels()


def test_a_flood_arrives_whole_in_few_messages(kernel):
    result = kernel.ok('for (int i = 0; i < 200000; i++) printf("%d\\n", i);')
    assert result.stdout.split() == [str(i) for i in range(200000)]
    assert len(result.messages) < 1000


def test_a_stalled_reader_loses_no_idle(kernel):
    # Each status echoes its request's header, so long ids fill the sockets' buffers too.
    session = kernel.client.session
    requests = [f"{number:04000}" for number in range(3000)]
    for request in requests:
        header = session.msg_header("comm_info_request") | {"msg_id": request}
        kernel.client.shell_channel.send(session.msg("comm_info_request", header=header))
        kernel.reply(request)
    for request in requests:
        assert kinds(published(kernel, request)) == ["busy", "idle"]


def test_heartbeat_and_control_answer_during_a_cell(kernel):
    start_endless(kernel)
    assert ask_control(kernel, "kernel_info_request")["implementation"] == "icuda"
    with kernel.manager.connect_hb() as heartbeat:
        heartbeat.setsockopt(zmq.RCVTIMEO, PATIENCE_S * 1000)
        heartbeat.send(b"ping")
        assert heartbeat.recv() == b"ping"


@pytest.mark.parametrize("mode", ["message", "signal"])
def test_an_interrupt_stops_one_cell_whatever_it_is_doing(start_kernel, mode):
    kernel = start_kernel(interrupt_mode=mode)
    kernel.ok("int kept = 7;")
    for cell in (
        ENDLESS,
        f"int main() {{ {ENDLESS} }}",
        'printf("started\\n"); getchar();',
        "!echo started; sleep 1000",
        "__global__ void spin() { for (volatile bool on = true; on;) {} }\n"
        'puts("started"); fflush(stdout); spin<<<1, 1>>>();',
    ):
        kernel.fails("KeyboardInterrupt", cell, interrupt_on="started", allow_stdin=True)
        assert kernel.ok("kept").value == "7"


@pytest.mark.parametrize("mode", ["message", "signal"])
def test_an_interrupt_stops_a_compiler(start_kernel, tmp_path, mode):
    compiler = tmp_path / "slow-c++"
    compiler.write_text(
        "#!/bin/sh\n"
        'case "$*" in *unit.cpp*) [ -e slow ] && rm slow && sleep 1000;; esac\n'
        'exec c++ "$@"\n'
    )
    compiler.chmod(0o755)
    kernel = start_kernel(interrupt_mode=mode, env={"CXX": compiler})
    kernel.ok("int kept = 7;")
    (tmp_path / "slow").touch()
    request = kernel.client.execute("int kept = 8;")
    while (tmp_path / "slow").exists():
        time.sleep(POLL_S)
    kernel.interrupt()
    assert kernel.collect(request).ename == "KeyboardInterrupt"
    assert kernel.ok("kept").value == "7"


def test_an_idle_interrupt_does_nothing(kernel):
    os.kill(kernel.pid, signal.SIGINT)
    assert ask_control(kernel, "interrupt_request") == {"status": "ok"}
    assert kernel.ok(HELLO).stdout == "hello\n"


def test_shutdown_interrupts_a_running_cell(kernel):
    request = start_endless(kernel)
    reply = ask_control(kernel, "shutdown_request", restart=True)
    assert reply == {"status": "ok", "restart": True}
    assert kernel.reply(request)["ename"] == "KeyboardInterrupt"
    assert exit_status(kernel) == 0


def test_shutdown_is_heard_on_shell_too(kernel):
    assert ask(kernel, "shutdown_request") == {"status": "ok", "restart": False}
    assert exit_status(kernel) == 0


def test_sigterm_ends_the_kernel_cleanly_during_a_cell(kernel):
    start_endless(kernel)
    os.kill(kernel.pid, signal.SIGTERM)
    assert exit_status(kernel) == 0
