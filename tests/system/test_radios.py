"""The `soapy:` source, and a B2xx as a `usrp:`."""

import ctypes.util
import subprocess
import time
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from brokers import PATIENCE, lack, wait_until
from quorad.errors import InputError, RunError
from quorad.recordings import ReadOptions
from quorad_edge.sources import open_source
from quorad_edge.sources.duplex import TONE
from quorad_edge.sources.settings import RadioSettings
from quorad_edge.sources.soapy import api
from quorad_edge.sources.stream import SourceOptions
from quorad_edge.sources.usrp import uhd
from stand_ins import LEAKAGE, B2xx, PlainSdr
from test_usrp import Site, read_until

TX, RX = 0, 1


def opened(address, carrier=5.75e9, **settings):
    options = SourceOptions(ReadOptions(), RadioSettings(carrier, **settings), None)
    return closing(open_source(address, options))


def has_samples(chunk):
    return len(chunk.samples)


@pytest.fixture
def soapy():
    if not ctypes.util.find_library("SoapySDR"):
        lack("SoapySDR")


@pytest.fixture
def b2xx(network, monkeypatch):
    monkeypatch.setattr(uhd, "load", radio := B2xx())
    return radio


@pytest.fixture
def sdr(network, monkeypatch):
    monkeypatch.setattr(api, "load", radio := PlainSdr())
    return radio


@pytest.mark.parametrize(
    ("address", "carrier", "cause"),
    [
        ("soapy:", 5.75e9, "name the driver"),
        ("soapy:driver=plutosdr", 5.75e9, "add uri="),
        ("soapy:driver=remote", 5.75e9, "add remote="),
        ("soapy:driver=uhd", 5.75e9, "addr="),
        ("soapy:driver=lime", None, "no default"),
        ("soapy:driver=lime", 4.3e9, "altimeters"),
        ("usrp:type=b200", None, "no default"),
        ("pluto:192.168.2.1", 5.75e9, "usrp:ARGS, soapy:ARGS, sound:DEVICE, serial:PORT"),
    ],
)
def test_unsafe_sources_are_refused_before_any_radio_is_sought(address, carrier, cause):
    with pytest.raises(InputError, match=cause):
        opened(address, carrier)


@pytest.mark.parametrize(
    ("driver", "error", "cause"),
    [("null", InputError, "cannot do both"), ("absent", RunError, "no driver called absent")],
)
def test_soapysdr_names_a_driver_that_is_no_use(network, soapy, driver, error, cause):
    with opened(f"soapy:driver={driver}") as source, pytest.raises(error, match=cause):
        next(source.chunks())


def test_a_half_duplex_radio_is_refused(monkeypatch):
    monkeypatch.setattr(api, "load", radio := PlainSdr(full_duplex=False))
    with opened("soapy:driver=hackrf") as source, pytest.raises(InputError, match="half-duplex"):
        next(source.chunks())
    assert not radio.settings


def test_soapysdr_decides_and_outlives_a_dead_radio(
    emulator, soapy, mosquitto, observe, spawn, room_model
):
    site, radio = Site(emulator, mosquitto, observe, spawn, room_model), emulator.radios[0]
    through_soapy = radio.source.replace("usrp:", "soapy:driver=uhd,")
    radio.arguments = (*radio.arguments, "--source", through_soapy)
    site.fusion()
    agent = site.agent(radio)
    for label in ("push", "clap"):
        site.await_health(radio)
        time.sleep(2)  # some rest, for the detector's floor
        assert site.decision_on(label)["label"] == label
        radio.set(powered=False)
        site.await_fault(radio, "no radio answers")
        radio.set(powered=True)
    site.await_health(radio)
    agent.terminate()
    assert agent.wait(PATIENCE) == 0
    state = radio.state()
    assert not state["on_air"]
    assert {round(spell["frequency"]) for spell in state["radiated"]} == {radio.carrier}


def test_soapysdr_sends_nothing_unless_every_setting_reads_back(emulator, soapy, spawn):
    radio = emulator.radios[0]
    arguments = "--source", radio.source.replace("usrp:", "soapy:driver=uhd,"), "--tx-gain", 40
    agent = spawn("quorad_edge", *radio.arguments, *arguments, "--captures", stderr=subprocess.PIPE)
    assert b"--tx-gain is 40" in agent.communicate(timeout=PATIENCE)[1]
    assert (agent.returncode, radio.state()["radiated"]) == (2, [])


def test_a_tone_of_our_own_puts_the_carrier_at_zero_and_keeps_doppler_s_sign(sdr):
    with opened("soapy:driver=bladerf") as source:
        chunks = source.chunks()
        read_until(chunks, has_samples)
        samples = np.concatenate([chunk.samples for chunk in islice(chunks, 8)])[:40_000]
        assert sdr.settings[TX, "Frequency"] == sdr.settings[RX, "Frequency"] == 5.75e9 + 250e3
        assert sdr.settings[RX, "GainMode"] is False
    spectrum = np.abs(np.fft.fft(samples)) / len(samples) / TONE
    echo = round(sdr.DOPPLER * len(samples) / source.acquisition.rate)
    assert spectrum[[0, echo]] == pytest.approx([LEAKAGE, sdr.ECHO], rel=0.05)
    assert np.delete(spectrum, [0, echo]).max() < sdr.ECHO / 20
    assert not sdr.written.any()
    assert sdr.settings[TX, "Gain"] == -12


def test_a_radio_with_no_stamps_has_its_gaps_measured_and_falls_silent_with_the_agent(sdr):
    with opened("soapy:driver=bladerf") as source:
        chunks = source.chunks()
        before = read_until(chunks, has_samples)
        sdr.overflow = True
        after = read_until(chunks, has_samples)
        seconds = (after.gap + len(after.samples)) / source.acquisition.rate
        assert seconds == pytest.approx(after.taken - before.taken, abs=0.02)
        assert after.gap >= 9000
        wait_until(lambda: not sdr.written.any(), "the tone to stop")
        assert read_until(chunks, has_samples).gap


@pytest.mark.parametrize("address", ["usrp:type=b200", f"usrp:serial={B2xx.SERIAL}"])
def test_a_b2xx_gets_its_own_settings(b2xx, address):
    with opened(address) as source:
        assert [finding.ok for finding in source.check()] == [True, True]
    assert not b2xx.on_air
    assert (b2xx.settings["rx", "gain"], b2xx.settings["tx", "gain"]) == (30, 60)
    assert (source.acquisition.rx_gain, source.acquisition.tx_gain) == (30, 60)
    [args] = b2xx.opened_with
    assert 0.3 < int(args["num_send_frames"]) * B2xx.PACKET / source.acquisition.rate < 0.4


@pytest.mark.parametrize(
    ("address", "settings", "cause"),
    [
        ("usrp:type=b200", {"rx_gain": 30.5}, "--rx-gain is 30.5, but the nearest"),
        ("usrp:type=b200", {"tx_gain": 95}, "89.75"),
        ("usrp:type=b200", {"carrier": 6e9}, "--lo-offset"),
        ("usrp:serial=another", {}, "with serial another; check its cable, that uhd_images"),
    ],
)
def test_a_b2xx_that_cannot_do_as_asked_sends_nothing(b2xx, address, settings, cause):
    with opened(address, **settings) as source:
        [finding] = source.check()
    assert not finding.ok
    assert cause in finding.text
    assert not b2xx.commands


def test_a_b2xx_recovers_from_an_overflow_and_from_being_unplugged(b2xx):
    with opened("usrp:type=b200") as source:
        chunks = source.chunks()
        read_until(chunks, has_samples)
        b2xx.overflow = True
        assert read_until(chunks, has_samples).gap == B2xx.PACKET
        assert b2xx.commands == [uhd.START_STREAM]
        b2xx.plugged = False
        read_until(chunks, lambda _: "no radio answers on USB" in source.fault())
        b2xx.plugged = True
        assert read_until(chunks, has_samples).gap
        assert not source.fault()
