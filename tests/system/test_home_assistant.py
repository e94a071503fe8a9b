import dataclasses
import json
import re

import yaml
from jinja2.sandbox import ImmutableSandboxedEnvironment

from brokers import PATIENCE, wait_until
from places import ROOT
from quorad import load_model
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.statuses import FusionStatus, Presence, State
from quorad.protocol.topics import Topics
from quorad.simulation import GESTURES
from quorad_fusion.home_assistant import discovery

NAMES = ["손뼉", "박수", "it's {{ 7*7 }}\\ 🙂"]


def render(template, payload):
    """As Home Assistant does."""
    environment = ImmutableSandboxedEnvironment()
    return environment.from_string(template).render(value_json=json.loads(payload)).strip()


def test_the_templates_read_our_own_messages_whatever_the_names(room_model):
    model = load_model(room_model)
    model = dataclasses.replace(model, radars=dict(zip(NAMES, model.radars.values(), strict=True)))
    configs = discovery(model, Topics("my lab"))
    assert all(re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", t, re.A) for t in configs)
    gesture, *sensors = map(json.loads, configs.values())
    assert len({config["unique_id"] for config in (gesture, *sensors)}) == 8

    event = render(gesture["value_template"], json.dumps({"label": '"<손뼉', "confidence": 0.5}))
    assert json.loads(event) == {"event_type": '"<손뼉', "confidence": 0.5}
    assert gesture["state_topic"] == "quorad/my lab/decision"
    radars = {NAMES[0]: Presence("1", State.VOTING), NAMES[2]: Presence("1", State.VOTING, ("x",))}
    status = FusionStatus(True, model.id, radars, 0, {}).encode()
    shown = [render(sensor["value_template"], status) for sensor in sensors]
    assert shown == ["OFF", "voting", "OFF", "offline", "ON", "voting", "ON"]
    assert render(sensors[0]["availability_template"], status) == "online"
    assert "availability_topic" not in gesture


def test_it_is_announced_on_every_connection_but_only_if_asked(mosquitto, spawn, room_model):
    shared = ("quorad_fusion", "--model", room_model, "--broker", mosquitto.url)
    spawn(*shared, "--site", "quiet")
    spawn(*shared, "--home-assistant")
    for _ in range(2):
        heard = {}
        link = Link(
            Broker.parse(mosquitto.url), {"#": 0}, lambda m, h=heard: h.update({m.topic: m})
        )
        link.open()
        wait_until(lambda h=heard: len(h) >= 12, "eight entities, two calls and two statuses")
        link.close()
        assert sum(topic.startswith("homeassistant/") for topic in heard) == 8
        assert "homeassistant/event/quorad_default/gesture/config" in heard
        mosquitto.stop()
        mosquitto.start()


def test_a_radar_of_an_earlier_model_is_removed(mosquitto, spawn, room_model):
    old, heard = "homeassistant/sensor/quorad_default/state_gone/config", {}
    link = Link(Broker.parse(mosquitto.url), {old: 0}, lambda m: heard.update({old: m.payload}))
    link.open()
    wait_until(lambda: link.publish(old, b"{}", retain=True) and heard, "the old entity")
    link.wait_for_answer(PATIENCE)
    spawn("quorad_fusion", "--model", room_model, "--broker", mosquitto.url, "--home-assistant")
    wait_until(lambda: heard[old] == b"", "its removal")
    link.close()


def test_the_manual_s_automation_fires_on_a_clap_alone(live_site):
    text = (ROOT / "docs/operating.md").read_text()
    [trigger] = yaml.safe_load(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])["triggers"]
    live_site.start_all("--cooldown", 1, "--min-confidence", 0.5)
    wait_until(lambda: len(live_site.observer.payloads("/decision")) > len(GESTURES), "a round")
    messages = [m for m in live_site.observer.messages if m.topic == trigger["topic"]][
        -len(GESTURES) :
    ]
    fired = [
        m for m in messages if render(trigger["value_template"], m.payload) == trigger["payload"]
    ]
    assert [json.loads(m.payload)["label"] for m in fired] == ["clap"]
