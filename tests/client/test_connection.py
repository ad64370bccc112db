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


def test_a_message_past_the_limit_costs_only_its_connection(kernel):
    with (
        kernel.manager.connect_shell() as sender,
        sender.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor,
    ):
        sender.linger = 0
        sender.send(bytes((256 << 20) + 1), copy=False)
        assert monitor.poll(PATIENCE_S * 1000)
        sender.disable_monitor()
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


def test_a_wrong_signature_and_a_replay_get_no_answer(kernel):
    session, shell = kernel.client.session, kernel.client.shell_channel
    first, last = (session.msg("comm_info_request") for _ in range(2))
    shell.socket.send_multipart(session.serialize(first))
    shell.socket.send_multipart(session.serialize(first))
    Session(key=b"another key").send(shell.socket, "comm_info_request")
    shell.socket.send_multipart([b"not a message"])
    shell.send(last)
    answered = []
    while last["msg_id"] not in answered:
        reply = shell.get_msg(timeout=PATIENCE_S)
        if reply["msg_type"] == "comm_info_reply":
            answered.append(reply["parent_header"]["msg_id"])
    assert answered == [first["msg_id"], last["msg_id"]]


def test_every_subscriber_is_welcomed_first(kernel):
    with kernel.manager.connect_iopub() as second, kernel.manager.connect_iopub() as third:
        for subscriber in (second, third):
            subscriber.setsockopt(zmq.RCVTIMEO, PATIENCE_S * 1000)
            _, welcome = Session(key=kernel.client.session.key).recv(subscriber, mode=0)
            assert welcome["msg_type"] == "iopub_welcome"
            assert (welcome["content"], welcome["parent_header"]) == ({"subscription": ""}, {})
