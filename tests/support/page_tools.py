"""Made-up snapshots of a site, and ways to read what the fusion service serves."""

import base64
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

AWKWARD = ["<script>alert(1)</script>", "손뼉", "a/b#", "\"'&amp;\\n", "\x1b[31m\n", "<img src=x>"]
SPELLED = [*AWKWARD[:4], "\\x1b[31m\\n", AWKWARD[5]]


def snapshot_of(names=("left", "right"), classes=("push", "pull", "wave")):
    shares = [0.7] + [0.3 / (len(classes) - 1)] * (len(classes) - 1)
    pixels = base64.b64encode(bytes(range(0, 240, 20))).decode()
    radar = {
        **{"state": "voting", "problem": "", "warnings": [], "model_match": True, "bits": 4},
        **{"level": -31.0, "echo": None, "gaps": 2, "votes": 9, "dropped": 0, "offset": 0.004},
        "heard": 0.4,
        "vote": {"age": 1.0, "known": True, "index": 3, "probabilities": shares},
        "preview": {"seconds": 1.2, "low": -200, "high": 200, "width": 4, "pixels": pixels},
    }
    votes = [{"radar": name, "weight": 1 / len(names), "probabilities": shares} for name in names]
    decision = {"label": classes[0], "confidence": 0.9, "time": 3.5, "radars": list(names)}
    return {
        **{"site": "default", "model": "0123abcd", "classes": list(classes)},
        "fusion": {"online": True, "model": "0123abcd", "decisions": 1, "rejected": {"stale": 3}}
        | {"dropped": 0},
        "radars": [radar | {"name": name} for name in names],
        "decisions": [decision | {"number": 1, "votes": votes}],
        "labels": {classes[0]: 1},
        "link": {"seconds": 10, "votes": 18, "codeword_bits": 72, "vote_bytes": 700}
        | {"heartbeat_bytes": 2300, "other_bytes": 0, "raw_bytes": 160_000},
    }


def fetch(url, method="GET", **headers):
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request(method, parts.path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


def scrape(url):
    """By the metric's name, then its labels' values in the order of their names."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(fetch(f"{url}metrics")[1])
        for sample in family.samples
    }


def page_url(log):
    return re.findall(r"page at (\S+)", log.read_text())[-1]
