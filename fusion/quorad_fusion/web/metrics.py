"""A snapshot of the site as Prometheus metrics; see docs/services.md."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from quorad.console.output import plain
from quorad.protocol.statuses import State

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
RADAR_FIELDS = [
    (Gauge, "model_match", "model_match", "1 if it runs the service's model"),
    (Gauge, "bits", "vote_bits", "Bits in its codeword"),
    (Gauge, "level", "level_dbfs", "Its input level"),
    (Gauge, "echo", "echo_db", "Its recent motions' strength above the floor"),
    (Gauge, "offset", "clock_offset_seconds", "Its clock's lag behind its recent best"),
    (Gauge, "heard", "silence_seconds", "Time since it was last heard"),
    (Counter, "votes", "votes", "Votes it has sent"),
    (Counter, "dropped", "dropped_votes", "Votes it could not send"),
    (Counter, "gaps", "gaps", "Gaps in its samples"),
]


def render(snapshot: dict[str, Any], problem: str) -> bytes:
    registry = CollectorRegistry()
    registry.register(_SiteCollector(snapshot, problem))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


class _SiteCollector(Collector):
    def __init__(self, snapshot: dict[str, Any], problem: str) -> None:
        self._snapshot, self._problem = snapshot, problem

    def collect(self) -> Iterator[Metric]:
        site, link = self._snapshot, self._snapshot["link"]
        yield Gauge("quorad_healthy", "1 if /healthz answers 200", not self._problem)
        identity = {(site["site"], site["model"] or ""): 1}
        yield _family(Gauge, "info", "The site and its model", "site model", identity)
        yield from _radars(site["radars"])
        labels = dict.fromkeys(site["classes"], 0) | site["labels"]
        yield _family(Counter, "decisions", "Decisions published", "label", labels)
        dropped = site["fusion"]["dropped"]
        yield Counter("quorad_dropped_decisions", "Decisions that missed the broker", dropped)
        rejected = site["fusion"]["rejected"]
        yield _family(Counter, "rejected_votes", "Votes not counted", "reason", rejected)
        yield Counter("quorad_link_votes", "Votes received", link["votes"])
        yield Counter("quorad_link_codeword_bits", "Bits of their codewords", link["codeword_bits"])
        sizes = {kind: link[f"{kind}_bytes"] for kind in ("vote", "heartbeat", "other")}
        yield _family(Counter, "link_bytes", "Bytes of MQTT messages", "kind", sizes)
        yield Counter("quorad_link_raw_bytes", "Bytes their samples would take", link["raw_bytes"])


def _radars(radars: list[dict[str, Any]]) -> Iterator[Metric]:
    online = {radar["name"]: radar["state"] != State.OFFLINE for radar in radars}
    yield _family(Gauge, "radar_online", "1 unless it is offline", "radar", online)
    states = {(r["name"], state.value): r["state"] == state for r in radars for state in State}
    yield _family(Gauge, "radar_state", "1 for the state it is in", "radar state", states)
    warnings = {radar["name"]: len(radar["warnings"]) for radar in radars}
    yield _family(Gauge, "radar_warnings", "Warnings about it now", "radar", warnings)
    for kind, field, name, meaning in RADAR_FIELDS:
        values = {radar["name"]: radar[field] for radar in radars}
        yield _family(kind, f"radar_{name}", meaning, "radar", values)


def _family(
    kind: type[Gauge | Counter], name: str, meaning: str, labels: str, values: dict[Any, Any]
) -> Metric:
    family = kind(f"quorad_{name}", meaning, labels=labels.split())
    for key, value in values.items():
        if value is not None:
            family.add_metric(list(map(plain, key if isinstance(key, tuple) else [key])), value)
    return family
