import dataclasses
import json
import shutil
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner

from quorad import simulation
from quorad.acquisition import Acquisition
from quorad.cli.classify import command
from quorad.datasets import load_dataset
from quorad.errors import InputError
from quorad.listening import find_motions
from quorad.listening.gathering import decide_recorded
from quorad.model import load_model
from quorad.recordings import ReadOptions, open_recording, recording
from quorad.recordings.sigmf_writer import SigmfWriter
from quorad.training import train


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    person = simulation.Person.random(np.random.default_rng(5))
    room = simulation.Room.spread_out()
    folder = tmp_path_factory.mktemp("scene")
    scene = simulation.Scene.from_labels(room, person, simulation.GESTURES, lead=5.0)
    simulation.write_scene(folder, scene)
    return load_dataset(folder).sessions[0]


@pytest.fixture(scope="module")
def lone_model(room_dataset, tmp_path_factory):
    dataset = load_dataset(room_dataset)
    takes = [dataclasses.replace(t, clips={"radar1": t.clips["radar1"]}) for t in dataset.takes]
    path = tmp_path_factory.mktemp("lone") / "lone.quorad"
    train(dataclasses.replace(dataset, radars=("radar1",), takes=tuple(takes[:90]))).save(path)
    return path


def classify(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def decisions(*arguments):
    return [json.loads(line) for line in classify(*arguments, "--json").stdout.splitlines()]


def pairs(session):
    return [f"{name}={each.path}" for name, each in session.recordings.items()]


def edited(source, folder, edit):
    meta = json.loads(source.path.with_suffix(".sigmf-meta").read_text())
    edit(meta)
    shutil.copy(source.path.with_suffix(".sigmf-data"), folder / "edited.sigmf-data")
    (folder / "edited.sigmf-meta").write_text(json.dumps(meta))
    return folder / "edited.sigmf-meta"


def test_the_motions_are_found_and_named(room_model, session):
    found = decisions(room_model, *pairs(session))
    during = [[d["label"] for d in found if m.start < d["time"] < m.stop] for m in session.motions]
    assert sum(map(len, during)) == len(found)
    assert sum(labels == [m.label] for labels, m in zip(during, session.motions, strict=True)) >= 5
    lines = classify(room_model, *pairs(session)).stdout.splitlines()
    expected = [[f"{d['time']:.2f}", "s", d["label"], f"{d['confidence']:.2f}"] for d in found]
    assert [line.split()[:4] for line in lines] == expected


def test_chunks_give_the_decisions_of_whole_files(room_model, session, monkeypatch):
    model, motions = load_model(room_model), {}
    for name, each in session.recordings.items():
        listener = model.radar(name).listen(each.rate)
        motions[name] = listener.feed(each.read()) + listener.flush()
    monkeypatch.setattr(recording, "CHUNK_VALUES", 777)
    expected = [decision.fields() for decision in decide_recorded(model, motions)]
    assert decisions(room_model, *pairs(session)) == expected


@pytest.mark.parametrize("cut", [True, False])
def test_a_break_drops_only_the_motion_that_it_cuts(room_model, session, tmp_path, cut):
    radar, whole = load_model(room_model).radar("radar1"), session.recordings["radar1"]
    motion = list(find_motions(radar, whole))[2]
    seconds = motion.middle if cut else motion.emitted + 0.03
    capture = {"core:sample_start": round(seconds * whole.rate)}
    path = edited(whole, tmp_path, lambda meta: meta["captures"].append(capture))
    found = list(find_motions(radar, open_recording(path)))
    assert not any(m.start < seconds < m.stop for m in found)
    assert sum(m.start < seconds for m in found) == (2 if cut else 3)
    assert session.motions[-1].start < found[-1].middle < session.motions[-1].stop


@pytest.mark.parametrize("name", ["plain.cf32", "gain=20.cf32", "radar1=x.cf32"])
def test_one_radar_needs_no_name_and_files_may_hold_equals_signs(
    lone_model, session, tmp_path, monkeypatch, name
):
    source = session.recordings["radar1"]
    monkeypatch.chdir(tmp_path)
    source.read().tofile(name)
    expected = decisions(lone_model, f"radar1={source.path}")
    assert expected
    assert decisions(lone_model, name, "--rate", source.rate) == expected
    assert decisions(lone_model, f"radar1={name}", "--rate", source.rate) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["{}"], "RADAR=FILE"),
        (["nobody={}"], "radar1, radar2, radar3"),
        (["radar1={}", "radar1={}"], "one file"),
        (["radar1="], "radar1=FILE"),
        (["radar1={}", "radar2=missing.wav"], "missing.wav"),
    ],
)
def test_bad_arguments_name_the_cause(room_model, session, arguments, cause):
    path = session.recordings["radar1"].path
    with pytest.raises(InputError, match=cause):
        classify(room_model, *(argument.format(path) for argument in arguments))


def test_an_unfit_signal_is_refused(room_model, session, tmp_path):
    source = session.recordings["radar1"]
    retune = {"core:frequency": 2 * source.acquisition.carrier}
    path = edited(source, tmp_path, lambda meta: meta["captures"][0].update(retune))
    with pytest.raises(InputError, match=r"edited.*carrier"):
        classify(room_model, f"radar1={path}")
    np.save(tmp_path / "real.npy", source.read().real)
    with pytest.raises(InputError, match="one real channel"):
        classify(room_model, f"radar1={tmp_path / 'real.npy'}", "--rate", source.rate)


def test_a_long_still_recording_streams_and_gives_no_decision(room_model, tmp_path):
    path, rng = tmp_path / "still.sigmf-meta", np.random.default_rng(0)
    with SigmfWriter(path, Acquisition(200_000)) as writer:
        writer.write(rng.standard_normal(8_000_000, np.float32).view(np.complex64))
    tracemalloc.start()
    try:
        result = classify(room_model, f"radar1={path}", "--json")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (result.stdout, result.stderr[:16]) == ("", "No motion found.")
    assert peak < path.with_suffix(".sigmf-data").stat().st_size / 2


@pytest.mark.parametrize("lost", [0, 58])
def test_captures_are_a_gap_only_if_samples_were_lost(room_model, session, tmp_path, lost):
    radar, whole = load_model(room_model).radar("radar1"), session.recordings["radar1"]
    starts = range(2000, whole.samples, 2000)
    captures = [{"core:sample_start": n, "core:global_index": n + lost * n // 2000} for n in starts]
    cut = open_recording(edited(whole, tmp_path, lambda meta: meta["captures"].extend(captures)))
    spans = [[(m.start, m.stop) for m in find_motions(radar, each)] for each in (cut, whole)]
    assert (spans[0] == spans[1]) == (not lost)


def test_no_part_of_a_motion_that_a_gap_cuts_is_named(room_model, session):
    radar, whole = load_model(room_model).radar("radar2"), session.recordings["radar2"]
    for label, start, stop in session.motions:
        for share in (0.2, 0.4, 0.6, 0.8):
            samples, listener = whole.read(), radar.listen(whole.rate)
            samples[round((start + share * (stop - start)) * whole.rate) :][:58] = np.nan
            votes = [m.vote for m in listener.feed(samples) if start < m.middle < stop]
            classes = load_model(room_model).classes
            assert {classes[v.probabilities.argmax()] for v in votes if v.known} <= {label}


def test_a_model_reads_as_its_takes_were_read(room_dataset, session, tmp_path):
    dataset = load_dataset(room_dataset, ReadOptions(swap_iq=True))
    train(dataset.subset(range(60))).save(model := tmp_path / "model")
    told = decisions(model, *pairs(session), "--swap-iq")
    assert (
        decisions(model, *pairs(session))
        == told
        != decisions(model, *pairs(session), "--no-swap-iq")
    )
    with pytest.raises(InputError, match="trained with I and Q exchanged"):
        load_model(model).radar("radar1").check_signal("a pipe", Acquisition(2000))


def test_a_model_remembers_its_channels():
    values = np.arange(40, dtype=np.float32).reshape(10, 4)
    stored = recording.Stored(lambda start, stop: values[start:stop], 10, 4, rate=100)
    told, plain = (
        recording.Recording("x", stored, ReadOptions(channels=c)) for c in ((4, 2), None)
    )
    np.testing.assert_array_equal(plain.read_like(told.acquisition).read(), told.read())
