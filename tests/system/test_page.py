"""The live page in Chromium."""

import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from brokers import wait_until
from page_tools import AWKWARD, SPELLED, fetch, page_url, scrape, snapshot_of
from quorad_fusion.web.server import MAX_CONNECTIONS, Web


def test_a_running_site_from_health_to_ruin(browser, live_site, tmp_path):
    live_site.start_all("--http", "0")
    url = page_url(tmp_path / "fusion.log")
    names = list(live_site.room.gains)
    browser.get(url)
    browser.await_texts("#verdict", ["3 of 3 radars voting"])
    assert fetch(f"{url}healthz")[0] == 200

    with ExitStack() as stalled:
        for n in range(MAX_CONNECTIONS // 2):
            peer = stalled.enter_context(
                socket.create_connection(("127.0.0.1", urlsplit(url).port))
            )
            peer.sendall(b"GET / HTTP/1.0\r\n" + b"\r\n" * (n % 2))
        decision = live_site.next_decision(within=2)
    number = live_site.observer.json("decision").index(decision) + 1
    entry = f"#decision-{number}"
    browser.await_texts(f"{entry} strong", [decision["label"]])
    browser.click(f"{entry} summary")
    assert sorted(browser.texts(f"{entry} tbody th")) == sorted(decision["radars"])
    weights = [int(text.rstrip("%")) for text in browser.texts(f"{entry} tbody .bar")]
    assert sum(weights) == pytest.approx(100, abs=2)
    assert browser.texts(".belief .top")
    assert not browser.texts("figure")
    assert scrape(url)["quorad_decisions_total", decision["label"]] >= 1
    loaded = browser.value("performance.getEntriesByType('resource').map(e => e.name)")
    assert loaded and all(name.startswith(url) for name in loaded)
    assert browser.get_log("browser") == []

    live_site.processes[names[0]].kill()
    live_site.room.disconnect(names[1])
    states = ["offline", "faulty", "voting"]
    browser.await_texts("article .pill", states)
    assert browser.texts("#verdict") == ["2 of 3 radars need attention"]
    keys = [("quorad_radar_state", *pair) for pair in zip(names, states, strict=True)]
    wait_until(lambda: all(map(scrape(url).get, keys)), "the metrics to agree")

    assert not browser.texts("#lost")
    live_site.processes["fusion"].kill()
    wait_until(lambda: browser.texts("#lost"), "the page to miss the service")


def test_names_stay_text(browser):
    site = snapshot_of(AWKWARD, AWKWARD) | {"site": "</title><b>"}
    site["radars"][0] |= {"problem": AWKWARD[0], "warnings": AWKWARD}
    with Web("0", lambda: site, lambda: AWKWARD[5]) as server:
        browser.get(server.url)
        browser.click("summary")
        for selector in ("h3", "nav bdi", "details tbody th", "article:first-child th"):
            assert browser.texts(selector) == SPELLED
        assert browser.texts(".note") == [AWKWARD[0], *SPELLED]
        assert browser.texts("#problem") == [AWKWARD[5]]
        assert site["site"] in browser.title
        assert browser.value("document.scripts.length") == 1
        assert browser.value("document.querySelector('figure img').naturalWidth") == 4
        assert browser.get_log("browser") == []


def test_an_open_decision_keeps_its_place_and_focus_on_a_phone(browser):
    site = snapshot_of([f"radar{n}" for n in range(15)] + ["long" * 30], ["push", "wide" * 30])
    [first] = site["decisions"]
    site["decisions"] = [first | {"number": n} for n in range(30, 0, -1)]
    browser.resize(360, 700)
    place = "document.activeElement.getBoundingClientRect().top"
    with Web("0", lambda: site, str) as server:
        browser.get(server.url)
        browser.click("#decision-12 summary")
        before = browser.value(place)
        site["decisions"] = [first | {"number": n, "label": f"n{n}"} for n in range(33, 3, -1)]
        browser.await_texts("details strong", [f"n{n}" for n in range(33, 3, -1)])
        assert browser.texts("details[open] summary:focus strong") == ["n12"]
        assert browser.value(place) == pytest.approx(before, abs=2)
        assert browser.value("document.documentElement.scrollWidth") <= 360


def test_the_page_recovers_when_the_service_returns(browser):
    with Web("0", snapshot_of, str) as server:
        browser.get(server.url)
    wait_until(lambda: browser.texts("#lost"), "the page to miss the service")
    with Web(urlsplit(server.url).netloc, lambda: snapshot_of(["new"]), str):
        browser.await_texts("h3", ["new"])
        assert not browser.texts("#lost")
