"""The `usrp:` source, through the real libuhd, on emulated N210s."""

import signal
import subprocess
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice

import numpy as np
import psutil
import pytest

from bench.agent import private_megabytes
from brokers import PATIENCE, find_program, wait_until
from quorad.errors import InputError, RunError
from quorad_edge.sources import health
from quorad_edge.sources.settings import RadioSettings
from quorad_edge.sources.tuning import check_lock
from quorad_edge.sources.usrp import uhd
from quorad_edge.sources.usrp.device import Usrp
from quorad_edge.sources.usrp.radio import usrp as open_usrp

SOURCE = "usrp:addr=127.0.0.11"
ISM = RadioSettings(carrier=5.75e9)
PACKET = 363  # samples
RECOVERY = 5.0  # seconds
LONGEST_GESTURE = 1.5


@pytest.fixture
def radio(emulator):
    return emulator.radios[0]


@pytest.fixture
def usrp(radio):
    with closing(open_usrp(radio.source, ISM, None)) as source:
        source.prepare()
        yield source


def read_until(chunks, condition):
    deadline = time.monotonic() + PATIENCE
    for chunk in chunks:
        if condition(chunk):
            return chunk
        assert time.monotonic() < deadline
    raise AssertionError("the chunks ended")


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        (SOURCE, RadioSettings(), "no default"),
        (SOURCE, RadioSettings(5.8), "in Hz"),
        (SOURCE, RadioSettings(float("nan")), "finite"),
        (SOURCE, RadioSettings(4.3e9), "altimeters"),
        (SOURCE, RadioSettings(4.4e9), "altimeters"),
        (SOURCE, RadioSettings(4.1995e9), "altimeters"),  # its oscillator is in the band
        (SOURCE, replace(ISM, lo_offset=0), "--lo-offset"),
        ("usrp:", ISM, "addr="),
        ("usrp:type=usrp2,addr=", ISM, "addr="),
        ("usrp:addr=0.0.0.0", ISM, "addr="),
        (f"{SOURCE},addr1=127.0.0.12", ISM, "one radio"),
        (f"{SOURCE},type=b200", ISM, "on USB"),
        (f"{SOURCE},type=usrp1", ISM, "types of USRP"),
        (f"{SOURCE},type=n3xx,mgmt_addr=255.255.255.255", ISM, "mgmt_addr="),
        ("usrp:type=x300,serial=31", ISM, "addr="),
        ("usrp:name=left", ISM, "addr="),
    ],
)
def test_unsafe_settings_are_refused_before_any_radio_is_sought(source, settings, cause):
    with pytest.raises(InputError, match=cause):
        open_usrp(source, settings, None)


@pytest.mark.parametrize(("path", "cause"), [("/absent", "does not load"), ("libm.so.6", "C API")])
def test_a_missing_library_has_a_remedy(monkeypatch, usrp, path, cause):
    monkeypatch.setenv("QUORAD_LIBUHD", path)
    monkeypatch.setattr(uhd, "load", uhd.load.__wrapped__)
    with pytest.raises(RunError, match=f"{cause}.*apt install uhd-host"):
        next(usrp.chunks())


def test_a_subnet_s_broadcast_address_is_refused(network):
    with pytest.raises(InputError, match="broadcast"):
        open_usrp("usrp:addr=127.255.255.255", ISM, None)


def test_a_fast_carrier_is_not_chopped(radio):
    with closing(open_usrp(radio.source, ISM, 1e6)) as source:
        source.prepare()
        chunks = source.chunks()
        read_until(chunks, lambda chunk: len(chunk.samples))
        assert sum(len(chunk.samples) for chunk in islice(chunks, 40)) > 1e6


def test_a_receiver_that_clips_takes_the_carrier_off(radio, usrp):
    radio.set(extra_gain_db=40)
    chunks = usrp.chunks()
    read_until(chunks, lambda _: usrp.fault() == health.CLIPS)
    assert not any(radio.state()["on_air"] for _ in islice(chunks, 5))


def test_the_agent_outlives_a_driver_that_aborts(site):
    radio = site.emulator.radios[0]
    agent = site.agent(radio)
    site.await_health(radio)
    route = [find_program("ip"), "route", "add", "unreachable", "127.0.0.11", "table", "local"]
    subprocess.run(route, check=True)
    site.await_fault(radio, "driver has crashed")
    subprocess.run([word.replace("add", "del") for word in route], check=True)
    site.await_health(radio)
    subprocess.run(route, check=True)
    agent.terminate()
    assert agent.wait(PATIENCE) == 0


def test_nothing_is_sent_unless_every_setting_reads_back(radio):
    for settings, rate, cause in [
        (RadioSettings(7e9), None, "--carrier is 7000000000"),
        (RadioSettings(6e9), None, "--lo-offset"),
        (replace(ISM, tx_gain=40), None, "--tx-gain is 40.* 31.5"),
        (replace(ISM, rx_gain=-3), None, "--rx-gain"),
        (ISM, 48000, "--rate is 48000.* 195312.5"),
    ]:
        source = open_usrp(radio.source, settings, rate)
        with closing(source), pytest.raises(InputError, match=cause):
            source.prepare()
            read_until(source.chunks(), lambda chunk: len(chunk.samples))
    assert radio.state()["radiated"] == []


def test_swap_iq_exchanges_a_radio_s_samples(radio):
    def leakage(swapped):
        with closing(open_usrp(radio.source, ISM, None, swapped)) as source:
            source.prepare()
            return read_until(source.chunks(), lambda chunk: len(chunk.samples)).samples.mean()

    plain, swapped = leakage(False), leakage(True)
    assert abs(swapped - 1j * plain.conjugate()) < 0.2 * abs(plain) < abs(swapped - plain)


def test_a_check_sends_what_was_asked_for_then_stops(radio):
    cabled = RadioSettings(4.3e9, rx_gain=10, tx_gain=4.5, cabled_or_licensed=True)
    findings = list(open_usrp(radio.source, cabled, None).check())
    assert [finding.ok for finding in findings] == [True, True]
    state = radio.state()
    assert not state["on_air"]
    assert {(round(s["frequency"]), s["gain"]) for s in state["radiated"]} == {(4.3e9, 4.5)}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"powered": False}, "no radio answers"), ({"tx_locked": False}, "TX oscillator")],
)
def test_a_check_names_a_radio_that_cannot_start(radio, fault, cause):
    radio.set(**fault)
    [finding] = open_usrp(radio.source, ISM, None).check()
    assert not finding.ok
    assert cause in finding.text
    assert radio.state()["radiated"] == []


def test_losing_the_link_while_reading_a_sensor_is_no_crash(radio):
    with ExitStack() as owner:
        device = Usrp(owner, "type=usrp2,addr=127.0.0.11")
        radio.set(mute=True)
        with pytest.raises(uhd.UhdError) as caught:
            check_lock(device)
        assert caught.value.code == uhd.LINK_LOST
        radio.set(mute=False)


def test_a_radio_is_opened_only_once(radio, usrp):
    with closing(open_usrp(radio.source, ISM, None)) as second:
        with pytest.raises(RunError, match="in use"):
            second.prepare()
        usrp.close()
        assert second.prepare().live


def test_every_loss_is_a_gap_of_the_right_length(radio, usrp):
    chunks = usrp.chunks()
    before = read_until(chunks, lambda chunk: len(chunk.samples))
    for fault in ({"drop": 16}, {"drop": 3}, {"overflow": True}):
        radio.set(**fault)
        while (chunk := read_until(chunks, lambda chunk: len(chunk.samples))).gap is None:
            assert chunk.taken - before.taken < 2 * len(chunk.samples) / usrp.acquisition.rate
            before = chunk
        assert chunk.gap >= fault.get("drop", 0) * PACKET
        elapsed = (chunk.gap + len(chunk.samples)) / usrp.acquisition.rate
        assert elapsed == pytest.approx(chunk.taken - before.taken, abs=0.02)
        before = chunk


def test_a_stalled_agent_loses_its_carrier_and_hides_the_break(radio, usrp):
    chunks = usrp.chunks()
    level = abs(read_until(chunks, lambda chunk: len(chunk.samples)).samples.mean())
    wait_until(lambda: not radio.state()["on_air"], "the queued tone to run out")
    after = list(islice((chunk for chunk in chunks if len(chunk.samples)), 10))
    assert any(chunk.gap for chunk in after)
    assert min(np.abs(chunk.samples).min() for chunk in after) > level / 2


def test_a_broken_radar_is_a_fault_until_it_is_mended(radio, usrp):
    chunks = usrp.chunks()
    read_until(chunks, lambda _: not usrp.fault())
    for name, broken, mended, cause in [
        ("dead_carrier", True, False, health.DEAD),
        ("extra_gain_db", 40, 0, health.CLIPS),
        ("rx_locked", False, True, "RX oscillator is not locked"),
    ]:
        radio.set(**{name: broken})
        read_until(chunks, lambda _, cause=cause: cause in usrp.fault())
        radio.set(**{name: mended})
        read_until(chunks, lambda _: not usrp.fault())


def test_endless_losses_and_endless_peaks_are_faults():
    peaky = np.full(1000, 0.5, np.complex64)
    peaky[0] = 1
    lossy, clipping = health.Health(), health.Health()
    for now in np.arange(0, 21, 0.05):
        lossy.note_loss(now)
        clipping.accept(peaky, now)
        assert now > 19 or not clipping.fault(now)
    assert (lossy.fault(21), clipping.fault(21)) == (health.BROKEN, health.CLIPS)
    assert (lossy.fault(23), clipping.fault(23)) == ("", "")


def test_the_carrier_stops_on_an_error(radio):
    with pytest.raises(ZeroDivisionError), closing(open_usrp(radio.source, ISM, None)) as source:
        source.prepare()
        chunks = source.chunks()
        read_until(chunks, lambda chunk: radio.state()["on_air"] and 1 / 0)
    assert not radio.state()["on_air"]


class Site:
    def __init__(self, emulator, mosquitto, observe, spawn, model):
        self.emulator, self.observer, self._spawn = emulator, observe(mosquitto.url), spawn
        self._shared = ("--model", model, "--broker", mosquitto.url)

    def fusion(self):
        return self._spawn("quorad_fusion", *self._shared)

    def agent(self, radio, **options):
        return self._spawn("quorad_edge", *self._shared, *radio.arguments, **options)

    def fault(self, radio):
        return self.observer.latest(f"{radio.name}/status").get("fault")

    def await_fault(self, radio, words):
        wait_until(lambda: words in (self.fault(radio) or ""), words)

    def await_health(self, *radios):
        wait_until(lambda: all(self.fault(radio) == "" for radio in radios), "healthy radios")

    def decision_on(self, label, boost_db=0.0):
        earlier = len(self.observer.json("decision"))
        began = time.time()
        self.emulator.play(label, boost_db)
        return wait_until(
            lambda: [d for d in self.observer.json("decision")[earlier:] if d["time"] > began],
            f"a decision on {label}",
        )[0]

    def assert_recovered(self, label):
        """A gesture that ends within RECOVERY seconds from now is decided by every radar."""
        time.sleep(RECOVERY - LONGEST_GESTURE - 0.25)
        decision = self.decision_on(label)
        assert decision["label"] == label
        assert sorted(decision["radars"]) == [radio.name for radio in self.emulator.radios]


@pytest.fixture
def site(emulator, mosquitto, observe, spawn, room_model):
    return Site(emulator, mosquitto, observe, spawn, room_model)


def test_the_carrier_stops_with_the_agent(site):
    radios = site.emulator.radios
    agents = [site.agent(radio) for radio in radios]
    wait_until(lambda: all(radio.state()["on_air"] for radio in radios), "the carriers")
    second = site.agent(radios[0], stderr=subprocess.PIPE, text=True)
    assert "in use by another" in second.communicate(timeout=PATIENCE)[1]
    assert second.returncode == 1

    for radio, agent, number in zip(radios, agents, (signal.SIGTERM, signal.SIGINT), strict=False):
        agent.send_signal(number)
        assert agent.wait(PATIENCE) == 0
        assert not radio.state()["on_air"]
    agents[2].kill()
    wait_until(lambda: not radios[2].state()["on_air"], "the queued tone to run out")


def test_a_motion_that_clips_still_votes(site):
    radio = site.emulator.radios[0]
    site.fusion()
    site.agent(radio)
    site.await_health(radio)
    site.observer.messages.clear()
    time.sleep(1)  # some rest, for the detector's floor
    assert radio.state()["clipped"] == 0
    assert site.decision_on("push", boost_db=75)["radars"] == [radio.name]
    assert radio.state()["clipped"] > 10 * PACKET
    assert not any(status["fault"] for status in site.observer.json(f"{radio.name}/status"))


def test_decisions_resume_after_every_radio_fault(site):
    one, two, three = radios = site.emulator.radios
    one.set(powered=False)
    site.fusion()
    agents = [site.agent(radio) for radio in radios]
    site.await_fault(one, "no radio answers")
    site.await_health(two, three)
    one.set(powered=True)
    site.assert_recovered("push")

    def resources():
        return [(private_megabytes(a.pid), psutil.Process(a.pid).num_fds()) for a in agents]

    before = resources()
    three.set(mute=True)
    wait_until(lambda: site.fault(three), "the silence to be noticed")
    three.set(mute=False)
    one.set(overflow=True)
    two.set(drop=16)
    site.assert_recovered("clap")

    one.set(powered=False)
    two.set(mute=True)
    site.await_fault(one, "no radio answers")
    site.await_fault(two, "no radio answers")
    one.set(powered=True)
    two.set(mute=False)
    site.assert_recovered("push")

    for (memory, files), (memory_after, files_after) in zip(before, resources(), strict=True):
        assert memory_after < memory + 3
        assert files_after == files
    assert [d["label"] for d in site.observer.json("decision")] == ["push", "clap", "push"]
