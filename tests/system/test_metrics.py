"""/metrics, /healthz and the server behind them."""

import socket
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from brokers import wait_until
from page_tools import AWKWARD, SPELLED, fetch, scrape, snapshot_of
from quorad.errors import InputError
from quorad_fusion.web import server as web
from quorad_fusion.web.server import MAX_CONNECTIONS, Web


def test_metrics_follow_the_snapshot():
    site = snapshot_of()
    site["radars"][1]["state"] = "offline"
    with Web("0", lambda: site, str) as server:
        found = scrape(server.url)
    expected = {
        ("quorad_healthy",): 1,
        ("quorad_radar_online", "left"): 1,
        ("quorad_radar_online", "right"): 0,
        ("quorad_radar_state", "right", "offline"): 1,
        ("quorad_radar_state", "right", "voting"): 0,
        ("quorad_radar_level_dbfs", "left"): -31,
        ("quorad_radar_gaps_total", "left"): 2,
        ("quorad_decisions_total", "push"): 1,
        ("quorad_decisions_total", "wave"): 0,
        ("quorad_rejected_votes_total", "stale"): 3,
        ("quorad_link_bytes_total", "heartbeat"): 2300,
    }
    assert {key: found.get(key) for key in expected} == expected
    assert ("quorad_radar_echo_db", "left") not in found


def test_names_stay_text_in_metrics():
    with Web("0", lambda: snapshot_of(AWKWARD, AWKWARD), str) as server:
        found = scrape(server.url)
    for metric in ("quorad_radar_online", "quorad_decisions_total"):
        assert [key[1] for key in found if key[0] == metric] == SPELLED


@pytest.mark.parametrize(("problem", "answer"), [("", (200, "ok\n")), ("away", (503, "away\n"))])
def test_health(problem, answer):
    with Web("0", snapshot_of, lambda: problem) as server:
        assert fetch(f"{server.url}healthz") == answer
        assert scrape(server.url)["quorad_healthy",] == (not problem)


@pytest.mark.parametrize("address", ["0", ":0", "127.0.0.1:0", "[::1]:0"])
def test_addresses(address):
    if "[" in address:
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("no IPv6")
    with Web(address, snapshot_of, str) as server:
        assert urlsplit(server.url).hostname == ("::1" if "[" in address else "127.0.0.1")
        assert fetch(server.url)[0] == 200


@pytest.mark.parametrize("address", ["", "localhost", "70000", "-1", "::1:80", "http://a:80"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="expected PORT"):
        Web(address, snapshot_of, str)


def test_a_busy_port_is_refused():
    with Web("0", snapshot_of, str) as server, pytest.raises(InputError, match="in use"):
        Web(urlsplit(server.url).netloc, snapshot_of, str)


def test_it_is_read_only_and_answers_only_to_loopback_names():
    with Web("0", snapshot_of, str) as server:
        assert fetch(server.url, Host="localhost:9000")[0] == 200
        assert fetch(server.url, Host="other.example")[0] == 403
        assert fetch(server.url, "POST")[0] == 501
        assert fetch(server.url, "HEAD") == (200, "")
        assert fetch(f"{server.url}web.py")[0] == 404


def test_stalled_connections_take_few_threads_and_shut_nobody_out(monkeypatch):
    monkeypatch.setattr(web._Handler, "timeout", None)
    with Web("0", snapshot_of, str) as server, ExitStack() as stalled:
        before = threading.active_count()
        address = "127.0.0.1", urlsplit(server.url).port
        for _ in range(3 * MAX_CONNECTIONS):
            stalled.enter_context(socket.create_connection(address))
        assert fetch(f"{server.url}healthz")[0] == 200
        wait_until(lambda: threading.active_count() <= before + MAX_CONNECTIONS, "threads to end")


def test_on_every_address_it_answers_only_to_this_machine_s_names(network):
    with Web("0.0.0.0:0", snapshot_of, str, "Hub.example") as server:
        url = server.url.replace("0.0.0.0", "127.0.0.1")
        for host in ("192.168.1.5:80", "[fd00::5]", socket.gethostname(), "hub.example:8080"):
            assert fetch(url, Host=host)[0] == 200
        assert fetch(url, Host="other.example")[0] == 403
