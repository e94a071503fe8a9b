"""Mosquitto with the config and ACL that `quorad install broker` writes."""

import getpass
import json
import re
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from brokers import PATIENCE, lack, make_certificate, wait_until
from quorad.datasets import load_dataset
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link, probe
from quorad.service.installing import NOT_RADARS

SITE = "quorad/default"
STATUS = f"{SITE}/radar/radar1/status"
REQUEST = f"{SITE}/capture/request"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"password": "s3cret-but-wrong"}, "refused user radar1 .*check the user and password"),
        ({"password": None}, "gave no password"),
        ({"ca_file": None}, "self.signed certificate.*ca-file"),
        ({"host": "localhost"}, "a name that is in its certificate"),
        ({"scheme": "mqtt"}, "write mqtts://"),
    ],
)
def test_a_probe_names_what_is_wrong_with_the_login(secure_site, changes, cause):
    trouble = probe(secure_site.broker("radar1", **changes), STATUS)
    assert re.search(cause, trouble)
    assert "s3cret" not in trouble


def test_a_probe_tries_the_acl_and_no_service_hears_it(secure_site, observe):
    heard = []
    fusion = Link(secure_site.broker("fusion"), {f"{SITE}/radar/+/+": 0}, heard.append)
    fusion.open()
    radar = Link(secure_site.broker("radar1"), {}, print)
    radar.open()
    wait_until(lambda: radar.publish(STATUS, b"before") and heard, "the subscription")
    assert probe(secure_site.broker("radar1"), STATUS) is None
    assert probe(secure_site.broker("fusion"), f"{SITE}/fusion/status") is None
    assert "does not let user radar2 publish" in probe(secure_site.broker("radar2"), STATUS)
    radar.publish(STATUS, b"after")
    wait_until(lambda: heard[-1].payload == b"after", "the last message")
    assert {message.topic for message in heard} == {STATUS}
    late = observe(secure_site.broker("operator"), REQUEST)
    assert {message.topic for message in late.messages} == {REQUEST}
    radar.close()
    fusion.close()


def test_a_client_certificate_logs_in_under_its_name(idle_secure_site, tmp_path):
    site = idle_secure_site
    certificate, key = make_certificate(tmp_path, "radar1")
    (site.certs / "clients.crt").write_bytes(certificate.read_bytes())
    site.start(client_certificates=True)
    broker = replace(site.broker("radar1"), user=None, password=None)
    known = replace(broker, cert_file=certificate, key_file=key)
    assert probe(known, STATUS) is None
    assert "does not let" in probe(known, f"{SITE}/radar/radar2/status")
    assert "give cert-file" in probe(broker, STATUS)
    certificate, key = make_certificate(tmp_path, "stranger")
    stranger = replace(broker, cert_file=certificate, key_file=key)
    assert "accepts the client certificate" in probe(stranger, STATUS)


def test_each_user_reads_and_writes_only_its_own_topics(secure_site):
    vote, other = f"{SITE}/radar/radar1/vote", f"{SITE}/radar/radar2/status"
    fusion, decision, discovery = f"{SITE}/fusion/status", f"{SITE}/decision", "homeassistant/x"
    writes = {
        "radar1": {STATUS, vote},
        "radar2": {other},
        "fusion": {fusion, decision, discovery},
        "operator": {REQUEST},
        "homeassistant": set(),
    }
    allowed = set().union(*writes.values())
    reads = {
        "radar1": {STATUS, fusion, REQUEST},
        "fusion": {STATUS, vote, other, fusion, REQUEST},
        "operator": allowed,
        "homeassistant": allowed - {vote},
    }
    nobodys = {f"{SITE}/radar/{user}/status" for user in NOT_RADARS}
    nobodys.add("quorad/elsewhere/radar/radar1/status")
    for user, own in writes.items():
        link = Link(secure_site.broker(user), {}, print)
        link.open()
        link.wait_for_room()
        for topic in allowed | nobodys:
            link.publish(topic, user.encode(), qos=1, retain=True)
        link.close(patience=PATIENCE)
        assert {action.split()[-1] for action in link._receipts.denials} == (
            allowed | nobodys
        ) - own
    for user, expected in reads.items():
        seen = []
        link = Link(secure_site.broker(user), {"#": 0}, seen.append)
        link.open()
        link.wait_for_room()
        link.publish("x", b"", qos=1)  # answered after the retained messages have been sent
        link.close(patience=PATIENCE)
        assert {message.topic for message in seen} == expected
        assert all(m.topic in writes[m.payload.decode()] for m in seen)


def test_a_denied_publish_is_the_trouble_until_the_acl_allows_it(secure_site, caplog, monkeypatch):
    monkeypatch.setattr("quorad.mqtt.receipts.RECHECK", 0.0)
    link = Link(secure_site.broker("radar2"), {}, print)
    link.open()
    wait_until(lambda: link.publish(STATUS, b"x") and link.trouble, "the denial")
    assert f"does not let user radar2 publish to {STATUS}" in link.trouble
    with (secure_site.folder / "quorad.acl").open("a") as acl:
        acl.write(f"user radar2\ntopic write {STATUS}\n")
    secure_site.server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: link.publish(STATUS, b"x") and not link.trouble, "the permission")
    link.close()
    assert caplog.text.count("does not let") == 1


def test_a_denied_subscription_is_named(idle_mosquitto, tmp_path):
    """An ACL file grants every subscription and withholds the messages; this plugin refuses."""
    plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"), None)
    if plugin is None:
        lack("Mosquitto's dynamic security plugin")
    rules = tmp_path / "rules.json"
    rules.write_text(json.dumps({"defaultACLAccess": {"subscribe": False}}))
    idle_mosquitto.start(
        f"allow_anonymous true\nplugin {plugin}\nplugin_opt_config_file {rules}\n"
        f"user {getpass.getuser()}"
    )
    link = Link(Broker.parse(idle_mosquitto.url), {"t": 0}, print)
    link.open()
    assert "subscribe to t (Not authorized)" in wait_until(lambda: link.trouble, "the denial")
    link.close()


def test_a_whole_site_decides_and_shows_no_secret(
    secure_site, spawn, observe, room_model, room_dataset, tmp_path
):
    operator = observe(secure_site.broker("operator"), REQUEST)
    log = tmp_path / "log"

    def start(module, user, *arguments):
        with log.open("a") as file:
            options = ("--model", room_model, *secure_site.options(user), *arguments)
            return spawn(module, *options, stdout=file, stderr=file)

    start("quorad_fusion", "fusion")
    playing = ("--source", room_dataset, "--speed", 0, "--wait", PATIENCE)
    dataset = load_dataset(room_dataset)
    agents = [start("quorad_edge", name, "--radar", name, *playing) for name in dataset.radars]
    assert [agent.wait(PATIENCE) for agent in agents] == [0, 0, 0]
    wait_until(lambda: len(operator.payloads("decision")) == len(dataset.takes), "the decisions")
    assert "does not let" not in log.read_text()

    start("quorad_edge", "radar2", "--radar", "radar1", *playing)
    wait_until(lambda: f"radar2 publish to {STATUS}" in log.read_text(), "the denial")
    assert "s3cret" not in log.read_text()
    assert not any(b"s3cret" in message.payload for message in operator.messages)
