import getpass
import random
import signal
import socket
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest

from brokers import find_program, make_certificate, wait_until
from proxy import Proxy
from quorad.errors import InputError
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import MAX_UNSENT, Link, probe


@pytest.mark.parametrize(
    ("url", "broker"),
    [
        ("mqtt://hub", Broker("mqtt", "hub", 1883)),
        ("mqtts://me@hub/", Broker("mqtts", "hub", 8883, "me")),
        ("mqtt://me:s3%2Fcret@[::1]:99", Broker("mqtt", "::1", 99, "me", "s3/cret")),
    ],
)
def test_a_url_is_parsed_and_never_shows_its_password(url, broker):
    assert Broker.parse(url) == broker
    assert "cret" not in f"{broker} {broker!r}"


@pytest.mark.parametrize(
    "url",
    ["", "hub", "http://me:secret@hub", "mqtt://me:secret/@hub", "mqtt://a..b", "mqtt://hub:0"],
)
def test_a_malformed_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="mqtt://") as error:
        Broker.parse(url)
    assert "secret" not in str(error.value)


def test_a_link_outlives_a_failing_callback(mosquitto):
    seen = []

    def fail(message):
        seen.append(message)
        raise RuntimeError("a bug")

    link = Link(Broker.parse(mosquitto.url), {"t": 0}, fail)
    link.open()
    wait_until(lambda: link.publish("t", b"x") and len(seen) > 1, "a second message")
    link.close()


def test_a_link_waits_for_its_broker_and_subscribes_again(idle_mosquitto, caplog):
    seen = []
    link = Link(Broker.parse(idle_mosquitto.url), {"t": 0}, lambda m: seen.append(m.payload))
    link.open()
    wait_until(lambda: "Connection refused" in caplog.text, "the cause in the log")
    assert not link.publish("t", b"lost")
    for word in (b"first", b"second"):
        idle_mosquitto.start()
        wait_until(lambda word=word: link.publish("t", word) and word in seen, "an echo")
        idle_mosquitto.stop()
    link.close()


@pytest.mark.parametrize("qos", [0, 1])
def test_a_frozen_broker_leaves_a_bounded_backlog(mosquitto, qos):
    link = Link(Broker.parse(mosquitto.url), {}, print)
    link.open()
    link.wait_for_room()
    mosquitto.process.send_signal(signal.SIGSTOP)
    accepted = sum(link.publish("t", bytes(20_000), qos) for _ in range(5 * MAX_UNSENT))
    assert MAX_UNSENT <= accepted < 3 * MAX_UNSENT
    link.close(("t", b"bye"), patience=0.1)


def test_a_refused_password_is_named_but_not_shown(idle_mosquitto, caplog):
    idle_mosquitto.start("allow_anonymous false")
    link = Link(Broker.parse(idle_mosquitto.url.replace("//", "//me:secret@")), {}, print)
    with caplog.at_level("DEBUG"):
        link.open()
        wait_until(lambda: "check the user and password" in caplog.text, "the refusal")
    link.close()
    assert "secret" not in caplog.text


def test_closing_loses_nothing(broker_url, observe):
    observer = observe(broker_url)
    link = Link(Broker.parse(broker_url), {}, print)
    link.open()
    sent = [b"%d" % n for n in range(500)]
    for payload in sent:
        link.wait_for_room()
        link.publish("quorad/t", payload)
    link.close(("quorad/t", b"bye"), patience=60)
    wait_until(lambda: b"bye" in observer.payloads("/t"), "the farewell")
    assert observer.payloads("/t") == [*sent, b"bye"]


def test_tls_trusts_only_a_verified_broker(idle_mosquitto, tmp_path, caplog, monkeypatch):
    certificate, key = make_certificate(tmp_path, "hub", "subjectAltName=IP:127.0.0.1")
    idle_mosquitto.start(
        f"certfile {certificate}\nkeyfile {key}\nallow_anonymous true\nuser {getpass.getuser()}"
    )
    broker = Broker.parse(idle_mosquitto.url.replace("mqtt", "mqtts"))
    wary = Link(broker, {}, print)
    wary.open()
    wait_until(lambda: "cannot be trusted" in caplog.text, "the refusal")
    wary.close()

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    seen = []
    trusting = Link(broker, {"t": 0}, seen.append)
    trusting.open()
    wait_until(lambda: trusting.publish("t", b"x") and seen, "an echo")
    trusting.close()


def test_a_link_outlives_a_frozen_broker_and_sends_no_backlog_late(mosquitto, monkeypatch):
    monkeypatch.setattr("quorad.mqtt.connection.STALLED", 1)
    seen = []
    link = Link(Broker.parse(mosquitto.url), {"t": 1}, lambda m: seen.append(m.payload))
    link.open()
    link.wait_for_room()
    mosquitto.process.send_signal(signal.SIGSTOP)
    for _ in range(100):  # more than may be in flight, so that some wait in the client
        link.publish("other", b"filler", qos=1)
    link.publish("t", b"queued", qos=1)
    wait_until(lambda: "does not answer" in link.trouble, "the trouble")
    assert not link.publish("t", b"refused", qos=1)
    mosquitto.process.send_signal(signal.SIGCONT)
    wait_until(lambda: link.publish("t", b"new") and b"new" in seen, "an echo")
    assert set(seen) == {b"new"}
    assert link.trouble == ""
    link.close()


def test_a_slow_broker_is_still_asked_in_mqtt_5(idle_mosquitto, tmp_path):
    (tmp_path / "acl").write_text("topic read #\n")
    idle_mosquitto.start(f"allow_anonymous true\nacl_file {tmp_path}/acl\nuser {getpass.getuser()}")
    with closing(Proxy(idle_mosquitto.port, down=1.2)) as proxy:
        assert "does not let" in probe(Broker.parse(proxy.url), "t")


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [("retain_available false", "retained messages"), ("clientid_prefixes mine-", "client-id")],
)
def test_each_refusal_has_its_own_remedy(idle_mosquitto, settings, remedy):
    idle_mosquitto.start(f"allow_anonymous true\n{settings}")
    broker = Broker.parse(idle_mosquitto.url)
    assert remedy in probe(broker, "t")
    assert remedy != "client-id" or probe(replace(broker, client_id="mine-1"), "t") is None


def test_a_link_outlives_a_packet_that_kills_paho_s_thread(monkeypatch):
    monkeypatch.setattr("paho.mqtt.client.Client._handle_disconnect", lambda _: 1 / 0)  # as in 2.1
    with socket.create_server(("127.0.0.1", 0)) as server:
        link = Link(Broker("mqtt", *server.getsockname()), {}, print)
        link.open()
        with server.accept()[0] as first:
            first.recv(1000)
            first.sendall(bytes([0x20, 3, 0, 0, 0]))  # CONNACK
            link.wait_for_room()
            first.sendall(bytes([0xE0, 3, 0xFE, 0, 0]))  # DISCONNECT
            wait_until(lambda: link.trouble, "the trouble")
            server.accept()[0].close()
        link.close()


def test_a_probe_passes_an_open_broker_of_either_version(broker_url):
    assert probe(Broker.parse(broker_url), "quorad/default/fusion/status") is None


def test_a_probe_names_a_broker_that_is_away(idle_mosquitto):
    assert "cannot be reached" in probe(Broker.parse(idle_mosquitto.url), "t")


@pytest.mark.parametrize("qos", [0, 1])
def test_messages_of_every_size_arrive_whole_and_in_order(broker_url, qos):
    seen = []
    link = Link(Broker.parse(broker_url), {"é/#": qos}, seen.append)
    link.open()
    wait_until(lambda: link.publish("é/sync", b"") and seen, "the subscription")
    sizes = [0, 1, *range(115, 130), *range(16_370, 16_385), 65_536, 3 << 20, 4]
    sent = [random.Random(size).randbytes(size) for size in sizes]
    for payload in sent:
        assert link.publish("é/t", payload, qos)
    wait_until(lambda: seen[-1].payload == sent[-1], "the last message")
    link.close()
    assert [message.payload for message in seen if message.topic == "é/t"] == sent


def test_another_clients_properties_are_no_part_of_a_retained_payload(mosquitto):
    options = f"-h 127.0.0.1 -p {mosquitto.port} -V 5 -q 1 -r -t t -m word -D publish content-type"
    subprocess.run([find_program("mosquitto_pub"), *options.split(), "x" * 200], check=True)
    seen = []
    link = Link(Broker.parse(mosquitto.url), {"t": 0}, seen.append)
    link.open()
    assert wait_until(lambda: seen, "the message")[0][:3] == ("t", b"word", True)
    link.close()
