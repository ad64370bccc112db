"""Connection files, signatures and the sockets, with a kernel that is started by hand."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import zmq
from harness import BINARY, PATIENCE_S
from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.connect import write_connection_file
from jupyter_client.session import Session
from zmq.utils.monitor import recv_monitor_message


@pytest.fixture
def connection_file(tmp_path):
    """connection_file(**changes) writes one and returns its path."""

    def write(**changes):
        path, fields = write_connection_file(str(tmp_path / "c.json"), ip="127.0.0.1", key=b"k")
        Path(path).write_text(json.dumps(fields | changes))
        return path

    return write


def command(path):
    return [BINARY, "kernel", "--extra=1", "-f", path, "--another"]


@contextlib.contextmanager
def serving(path, **env):
    client = BlockingKernelClient(connection_file=path)
    client.load_connection_file()
    process = subprocess.Popen(command(path), env=os.environ | env)
    try:
        client.start_channels(hb=False)
        assert client.kernel_info(reply=True, timeout=PATIENCE_S)["content"]["status"] == "ok"
        yield client, process
    finally:
        client.stop_channels()
        process.terminate()
        process.wait(PATIENCE_S)


def refusal(path):
    process = subprocess.run(command(path), capture_output=True, text=True, timeout=PATIENCE_S)
    assert process.returncode == 1
    return process.stderr


@pytest.mark.parametrize(
    "changes",
    [
        {"key": ""},
        {"signature_scheme": "hmac-sha512"},
        {"signature_scheme": "hmac-sha3_256"},
        {"transport": "ipc", "ip": "sockets"},
    ],
    ids=str,
)
def test_it_serves_with(connection_file, changes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(connection_file(**changes)) as (client, process):
        client.shutdown()
        assert process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"signature_scheme": "hmac-nonesuch"}, "hmac-nonesuch"),
        ({"curve_publickey": "a" * 40, "curve_secretkey": "b" * 40}, "not a pair"),
        ({"curve_publickey": "a" * 40}, "curve_secretkey"),
        ({"curve_publickey": "", "curve_secretkey": 7}, "CurveZMQ"),
        ({"transport": "pigeon"}, "pigeon"),
        ({"hb_port": None}, "hb_port"),
        ({"key": None}, "key"),
    ],
)
def test_it_refuses_to_start_with(connection_file, changes, named):
    assert named in refusal(connection_file(**changes))


def test_with_curve_keys_a_cell_runs_and_no_socket_speaks_plain_text(connection_file):
    public, secret = (key.decode() for key in zmq.curve_keypair())
    path = connection_file(curve_publickey=public, curve_secretkey=secret)
    with serving(path) as (client, _):
        assert client.get_iopub_msg(timeout=PATIENCE_S)["msg_type"] == "iopub_welcome"
        reply = client.execute_interactive("%pwd", timeout=PATIENCE_S)
        assert reply["content"]["status"] == "ok"
        for port in client.ports:
            kind = zmq.SUB if port == client.iopub_port else zmq.DEALER
            assert shakes_hands(kind, port, public)
            assert not shakes_hands(kind, port, None)


def shakes_hands(kind, port, server_key):
    failures = zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_DISCONNECTED
    with zmq.Context() as context, context.socket(kind) as peer:
        peer.linger = 0
        if server_key:
            peer.curve_publickey, peer.curve_secretkey = zmq.curve_keypair()
            peer.curve_serverkey = server_key.encode()
        with peer.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | failures) as monitor:
            peer.connect(f"tcp://127.0.0.1:{port}")
            assert monitor.poll(PATIENCE_S * 1000)
            event = recv_monitor_message(monitor)["event"]
            peer.disable_monitor()
            return event == zmq.EVENT_HANDSHAKE_SUCCEEDED


@pytest.mark.parametrize(("size_mib", "limit"), [(9, "8 MiB"), (300, "64 MiB")])
def test_a_huge_cell_is_refused_in_words_and_not_echoed(kernel, size_mib, limit):
    content = b'{"code": "' + b" " * (size_mib << 20) + b'"}'
    sent = kernel.client.session.send(
        kernel.client.shell_channel.socket, "execute_request", content
    )
    result = kernel.collect(sent["header"]["msg_id"])
    assert result.ename == "UsageError" and limit in result.text
    assert result.contents("execute_input") == []
    kernel.ok("%pwd")


def test_a_missing_connection_file_is_named(tmp_path):
    assert "absent.json" in refusal(tmp_path / "absent.json")


def test_a_port_in_use_is_named(connection_file):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        assert f":{port}" in refusal(connection_file(iopub_port=port))


def test_it_ends_with_the_process_that_launched_it(connection_file):
    waiter = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with (
        subprocess.Popen(waiter, stdin=subprocess.PIPE) as launcher,
        serving(connection_file(), JPY_PARENT_PID=str(launcher.pid)) as (_, process),
    ):
        launcher.communicate()
        assert process.wait(PATIENCE_S) == 0


def test_wrong_empty_and_replayed_signatures_run_nothing(kernel, tmp_path):
    session, shell = kernel.client.session, kernel.client.shell_channel

    def frames(word, signer=session):
        return signer.serialize(signer.msg("execute_request", {"code": f"!echo {word} >> ran"}))

    genuine = frames("genuine")
    altered = [*genuine[:-1], frames("altered")[-1]]
    delimiter, signature, *parts = frames("shortened")
    shortened = [delimiter, signature[:-2], *parts]
    wrong, empty = frames("wrong", Session(key=b"another")), frames("empty", Session(key=b""))
    for message in (genuine, genuine, altered, shortened, wrong, empty):
        shell.socket.send_multipart(message)
    for key in (b"another", b""):
        Session(key=key).send(kernel.client.control_channel.socket, "shutdown_request", {})
    kernel.ok("!echo last >> ran")
    assert (tmp_path / "ran").read_text() == "genuine\nlast\n"


@pytest.mark.parametrize("channel", ["shell_channel", "control_channel"])
def test_broken_messages_get_no_answer_and_stop_nothing(kernel, channel):
    session, channel = kernel.client.session, getattr(kernel.client, channel)
    whole = session.serialize(session.msg("kernel_info_request"))
    broken = [whole[:count] for count in range(1, len(whole))] + [whole[1:], [b""]]
    for header in (
        b"",
        b"{",
        b"[]",
        b"{}",
        b'{"msg_type": 1}',
        b'{"msg_type": "\\ud800"}',
        b"[" * 99999,
    ):
        parts = [header, b"{}", b"{}", b"{}"]
        broken.append([whole[0], session.sign(parts), *parts])
    for message in broken:
        channel.socket.send_multipart(message)
    last = session.msg(
        "comm_info_request" if channel is kernel.client.shell_channel else "interrupt_request"
    )
    channel.send(last)
    while (reply := channel.get_msg(timeout=PATIENCE_S))["parent_header"]["msg_id"] != last[
        "msg_id"
    ]:
        # The client's own greetings may be answered late.
        assert reply["msg_type"] == "kernel_info_reply"
        assert reply["parent_header"]["msg_id"] != json.loads(whole[2])["msg_id"]


def test_every_subscriber_is_welcomed_first(kernel):
    with kernel.manager.connect_iopub() as second, kernel.manager.connect_iopub() as third:
        for subscriber in (second, third):
            subscriber.setsockopt(zmq.RCVTIMEO, PATIENCE_S * 1000)
            _, welcome = Session(key=kernel.client.session.key).recv(subscriber, mode=0)
            assert welcome["msg_type"] == "iopub_welcome"
            assert (welcome["content"], welcome["parent_header"]) == ({"subscription": ""}, {})
