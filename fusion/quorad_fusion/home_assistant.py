"""Home Assistant's MQTT discovery: entities that read the site's own topics."""

import hashlib
import re
from importlib.metadata import version
from typing import Any

from quorad.limits import UNKNOWN
from quorad.model import Model
from quorad.protocol.fields import encode
from quorad.protocol.statuses import State
from quorad.protocol.topics import Topics

PREFIX = "homeassistant"


def discovery(model: Model, topics: Topics, minutes: float = 5) -> dict[str, bytes]:
    """Make each entity's discovery config, by topic."""
    node = _node(topics)
    shared = {
        "device": {"identifiers": [node], "name": f"Quorad {topics.site}", "model": model.id},
        "origin": {"name": "Quorad", "sw_version": version("quorad")},
    }
    # Not for the gesture: an event that returns gets its last state back, which fires it again.
    available = {
        "availability_topic": topics.fusion_status,
        "availability_template": "{{ 'online' if value_json.online else 'offline' }}",
    }
    entities = {("event", "gesture"): _gesture(model, topics)}
    entities["binary_sensor", "motion"] = available | _motion(topics, minutes)
    for name in model.radars:
        radar = _identifier(name)
        entities["sensor", f"state_{radar}"] = available | _state(name, topics)
        entities["binary_sensor", f"problem_{radar}"] = available | _problem(name, topics)
    configs = {}
    for (component, key), config in entities.items():
        topic = f"{PREFIX}/{component}/{node}/{key}/config"
        configs[topic] = encode(shared | config | {"unique_id": f"{node}_{key}"})
    return configs


def discovery_filter(topics: Topics) -> str:
    """Matches the configs of every entity that this site has ever had."""
    return f"{PREFIX}/+/{_node(topics)}/+/config"


def _node(topics: Topics) -> str:
    return f"quorad_{_identifier(topics.site)}"


def _identifier(name: str) -> str:
    """Reduce a name to ASCII letters, digits, _ and -, with a hash if that changed it."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "", name)
    return name if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _gesture(model: Model, topics: Topics) -> dict[str, Any]:
    """Describe the gesture as an event, which unlike a sensor fires again on a repeat."""
    fields = "{'event_type': value_json.label, 'confidence': value_json.confidence}"
    return {
        "name": "Gesture",
        "state_topic": topics.decision,
        "event_types": [*model.classes, UNKNOWN],
        "value_template": f"{{{{ {fields} | tojson }}}}",
    }


def _motion(topics: Topics, minutes: float) -> dict[str, Any]:
    return {
        "name": f"Motion in the last {minutes:g} minutes",
        "state_topic": topics.fusion_status,
        "device_class": "motion",
        "value_template": "{{ 'ON' if value_json.motion else 'OFF' }}",
    }


def _presence(name: str) -> str:
    """Make the Jinja expression for a radar's entry in fusion's status; offline if it has none."""
    return f"value_json.radars.get({name!a}, {{'state': '{State.OFFLINE}'}})"


def _state(name: str, topics: Topics) -> dict[str, Any]:
    return {
        "name": name,
        "state_topic": topics.fusion_status,
        "device_class": "enum",
        "options": list(State),
        "entity_category": "diagnostic",
        "value_template": f"{{{{ {_presence(name)}.state }}}}",
    }


def _problem(name: str, topics: Topics) -> dict[str, Any]:
    healthy = [str(state) for state in (State.VOTING, State.WAITING, State.NO_BITS)]
    return {
        "name": f"{name} problem",
        "state_topic": topics.fusion_status,
        "device_class": "problem",
        "entity_category": "diagnostic",
        "value_template": f"{{% set radar = {_presence(name)} %}}"
        f"{{{{ 'OFF' if radar.state in {healthy} and not radar.warnings else 'ON' }}}}",
    }
