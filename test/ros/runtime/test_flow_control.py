"""Bursts wait for a real socket's reader, but not for ever."""

import socket

import pytest

from unisim_ros.ros.harness import Domain
from unisim_ros.ros.runtime import flow_control

MESSAGE = bytes(700)


@pytest.fixture
def ends():
    with (
        Domain() as domain,
        socket.socket(type=socket.SOCK_DGRAM) as reader,
        socket.socket(type=socket.SOCK_DGRAM) as writer,
    ):
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 212_992 // 2)  # Linux doubles it
        reader.bind(("127.0.0.1", 7400 + 250 * domain.id + 11))
        reader.settimeout(30)
        writer.connect(reader.getsockname())
        yield flow_control.FlowControl(domain.id), reader, writer


def send(flow, writer, count):
    flow.begin_round()
    for _ in range(count):
        flow.before_sending(len(MESSAGE))
        writer.send(MESSAGE)


def test_a_reader_that_runs_only_while_the_sender_waits_gets_everything(ends, monkeypatch):
    (flow, reader, writer), got = ends, []
    monkeypatch.setattr(flow_control, "MAX_WAIT", 1e9)
    monkeypatch.setattr(flow_control.time, "sleep", lambda _: got.append(reader.recv(1000)))
    send(flow, writer, 500)
    while len(got) < 500:
        got.append(reader.recv(1000))
    assert got == [MESSAGE] * 500


def test_a_frozen_reader_is_waited_for_only_twice(ends, monkeypatch):
    (flow, _, writer), naps = ends, []
    monkeypatch.setattr(flow_control.time, "sleep", naps.append)
    for _ in range(2):
        send(flow, writer, 45)
        assert naps
        naps.clear()
    for _ in range(5):  # in which its socket goes on filling
        send(flow, writer, 50)
    assert not naps
