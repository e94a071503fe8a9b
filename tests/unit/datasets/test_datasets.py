import json

import numpy as np
import pytest
import soundfile

from quorad.datasets import Map, Samples, is_dataset, load_dataset, save_takes
from quorad.errors import InputError
from quorad.names import check_label, check_topic_level
from quorad.recordings import ReadOptions

AT_100_HZ = ReadOptions(rate=100)
RAMP = (np.arange(1000) + 1j).astype(np.complex64)
CLEAN = "file,label,start,stop\nd/a.cf32,push,1.5,2\nd/a.cf32,pull,3,4\nd/b.cf32,push,,\n"


def write(folder, *names, samples=RAMP):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        samples.tofile(folder / name)


def load_text(folder, text, options=AT_100_HZ):
    write(folder, "d/a.cf32", "d/b.cf32", "d/c.cf32")
    (folder / "labels.csv").write_bytes(text.encode(errors="surrogateescape"))
    return load_dataset(folder, options)


def load_arrays(folder, **arrays):
    np.savez(folder / "a.npz", **arrays)
    return load_dataset(folder / "a.npz")


def contents(dataset):
    def values(clip):
        if isinstance(clip, Map):
            return clip.values.tolist()
        return clip.acquisition, clip.read().tolist()

    takes = [
        (take.label, take.person, take.day, {r: values(clip) for r, clip in take.clips.items()})
        for take in dataset.takes
    ]
    return dataset.classes, dataset.radars, takes


def test_rows_of_one_take_are_one_motion(tmp_path):
    dataset = load_text(
        tmp_path,
        "file,label,radar,take,person,day,rate,note\n"
        "d/a.cf32,손뼉,west,7,kim,mon,50,x\nd/c.cf32,UnKnown,west,2,,,50\nd/b.cf32,손뼉,east,7,,,50\n",
        ReadOptions(),
    )
    first, second = dataset.takes
    assert (dataset.classes, dataset.radars, dataset.sessions) == (("손뼉",), ("east", "west"), ())
    assert (first.person, first.day, set(first.clips)) == ("kim", "mon", {"east", "west"})
    assert (second.label, second.person, second.clips["west"].seconds) == ("unknown", None, 20)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("file,label,start", " File , LABEL ,Start (s)"),
        CLEAN.replace("b.cf32,push", "b.cf32, Push\xa0"),
        "Lab takes,,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("d/", ".\\D\\"),
    ],
)
def test_spreadsheet_variants_give_the_clean_result(tmp_path, text):
    assert contents(load_text(tmp_path, text)) == contents(load_text(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,class\n", "no header"),
        ("file,label\n", "no takes"),
        ("file,label,persn\n", "line 1.*'person'"),
        ("file,label,start (ms)\n", "line 1.*'start'"),
        ("file,label\nd/a.cf32,caf\udce9\n", "line 2.*UTF-8"),
        ("file,label\nd/z.cf32,a\n", "line 2.*no file"),
        ("file,label\nd/a.cf32,\n", "line 2.*empty"),
        ("file,label\nd/a.cf32,a\x1b[0m\n", "line 2.*control"),
        ('file,label,note\nd/a.cf32,a,"x\nd/b.cf32,b,\n', "line 2.*quote"),
        ("file,label\nd/a.cf32,a\nd/../d/a.cf32,b\n", "line 3.*same samples.*line 2"),
        ("file,label,radar\nd/a.cf32,a,x/y\n", "line 2.*MQTT"),
        ("file,label,radar\nd/a.cf32,a,x\nd/b.cf32,a,y\n", "'take' column"),
        ("file,label,take\nd/a.cf32,a,1\nd/b.cf32,b,1\n", "line 3.*label 'b'"),
        ("file,label,take,radar\nd/a.cf32,a,1,x\nd/b.cf32,a,1,x\n", "line 3.*already"),
        ("file;label;rate\nd/a.cf32;a;48.000\n", "line 2.*48 or 48000"),
        ("file,label,rate\nd/a.cf32,a,50\n", "line 2.*--rate"),
        (CLEAN.replace("1.5", "1,5"), "line 2.*more cells"),
        (CLEAN.replace("1.5", "0:01"), "line 2.*seconds"),
        (CLEAN.replace("1.5", "2.5"), "line 2.*after start"),
        (CLEAN.replace("3,4", "3,40"), "line 3.*passes the end"),
        (CLEAN.replace("3,4", "3,"), "line 3.*both"),
        (CLEAN.replace("b.cf32", "a.cf32"), "line 4.*same samples"),
    ],
)
def test_bad_labels_name_the_line_and_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load_text(tmp_path, text)


def test_margins_stop_at_neighbours_and_at_the_ends(tmp_path):
    first, second, whole = (take.clips["radar0"] for take in load_text(tmp_path, CLEAN).takes)
    np.testing.assert_array_equal(first.read(), RAMP[150:200])
    np.testing.assert_array_equal(first.read(0.1), RAMP[140:210])
    np.testing.assert_array_equal(first.read(9), RAMP[:300])
    np.testing.assert_array_equal(second.read(9), RAMP[200:])
    assert whole.margins(9) == (0, 0)


def test_sessions_and_subsets(tmp_path):
    dataset = load_text(
        tmp_path,
        "file,label,radar,take,person,start,stop\n"
        "d/a.cf32,pull,x,1,kim,5,6\nd/b.cf32,pull,y,1,kim,5,6\n"
        "d/b.cf32,push,y,2,kim,1,2\nd/c.cf32,push,x,3,lee,1,2\n",
    )
    kim, lee = dataset.sessions
    assert (set(kim.recordings), kim.person) == ({"x", "y"}, "kim")
    assert kim.motions == (("push", 1, 2), ("pull", 5, 6))
    subset = dataset.subset(np.array([2, 0]))
    assert subset.takes == (dataset.takes[2], dataset.takes[0])
    assert (subset.sessions, subset.classes) == ((lee,), dataset.classes)


def test_files_on_different_time_lines_are_separate_sessions(tmp_path):
    text = "file,label,take,start,stop\nd/a.cf32,a,1,1,2\nd/b.cf32,a,1,5,6\n"
    sessions = load_text(tmp_path, text).sessions
    assert [session.motions for session in sessions] == [(("a", 1, 2),), (("a", 5, 6),)]


def test_label_folders(tmp_path):
    write(tmp_path, "b/t10.cf32", "b/t2.cf32", "a/x.cf32", "a/.DS_Store", "b/Thumbs.db", ".git/x")
    dataset = load_dataset(tmp_path, AT_100_HZ)
    assert is_dataset(tmp_path)
    assert not is_dataset(tmp_path / "a/x.cf32")
    assert (dataset.classes, dataset.radars) == (("a", "b"), ("radar0",))
    names = [take.clips["radar0"].recording.path.stem for take in dataset.takes]
    assert names == ["x", "t2", "t10"]


def test_take_folders(tmp_path):
    write(tmp_path, "a/1/east.cf32", "a/1/west.cf32", "b/1/west.cf32")
    takes = load_dataset(tmp_path, AT_100_HZ).takes
    assert [list(take.clips) for take in takes] == [["east", "west"], ["west"]]
    write(tmp_path, "b/loose.cf32")
    with pytest.raises(InputError, match="loose"):
        load_dataset(tmp_path, AT_100_HZ)


def test_nan_names_the_take(tmp_path):
    write(tmp_path, "a/bad.cf32", samples=np.array([1, np.nan], np.complex64))
    clip = load_dataset(tmp_path, AT_100_HZ).takes[0].clips["radar0"]
    with pytest.raises(InputError, match=r"bad\.cf32: sample 1 is NaN"):
        clip.read()


def test_sigmf_annotations_are_labels(tmp_path):
    write(tmp_path, "a.sigmf-data")
    meta = {
        "global": {"core:datatype": "cf32_le", "core:sample_rate": 100},
        "captures": [
            {"core:sample_start": 0},
            {"core:sample_start": 400, "core:global_index": 500},
        ],
        "annotations": [
            {"core:sample_start": 100, "core:sample_count": 50, "core:label": "push"},
            {"core:sample_start": 200, "core:comment": "door"},
            {"core:sample_start": 900, "core:label": "pull"},
        ],
    }
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(meta))
    for path in (tmp_path, tmp_path / "a.sigmf-meta"):
        dataset = load_dataset(path)
        assert dataset.sessions[0].motions == (("push", 1, 1.5), ("pull", 9, 10))
        np.testing.assert_array_equal(dataset.takes[0].clips["radar0"].read(9), RAMP[:400])


def test_npz(tmp_path):
    iq = RAMP[:600].reshape(3, 2, 100)
    names = ["walk", "Unknown", "run"]
    dataset = load_arrays(
        tmp_path,
        iq=iq,
        rate=9,
        label=[2, 1, 0],
        class_names=names,
        person=[1.0, 2, 2],
        date=[5] * 3,
    )
    assert (dataset.classes, dataset.radars) == (("walk", "run"), ("radar0", "radar1"))
    assert [(t.label, t.person, t.day) for t in dataset.takes][:2] == [
        ("run", "1", "5"),
        ("unknown", "2", "5"),
    ]
    np.testing.assert_array_equal(dataset.takes[2].clips["radar1"].read(1), iq[2, 1])


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"rate": None}, "--rate"),
        ({"label": [0]}, "2 values"),
        ({"label": np.array([{}, {}])}, "'label' is not a whole array"),
        ({"class_names": ["a"]}, "not an index"),
        ({"class_names": ["a", "A"]}, "2 times"),
        ({"radar_names": ["a#"]}, "MQTT"),
        ({"iq": np.ones((2, 100, 2))}, "must be"),
        ({"iq": np.ones((65, 9)), "label": np.arange(65)}, "limit is 64"),
        ({"iq": None}, "either"),
        ({"iq": None, "maps": np.full((2, 1, 3, 3), np.inf)}, "take 0"),
    ],
)
def test_bad_npz_is_refused(tmp_path, arrays, cause):
    arrays = {"iq": RAMP.reshape(2, -1), "rate": 9, "label": [0, 1]} | arrays
    with pytest.raises(InputError, match=cause):
        load_arrays(tmp_path, **{key: value for key, value in arrays.items() if value is not None})


@pytest.mark.parametrize(
    "data",
    [
        {"maps": np.arange(72).reshape(3, 2, 3, 4)},
        {"iq": RAMP[:60].reshape(3, 2, 10), "rate": [5, 6], "carrier": [0, 2.4e9]},
        {"iq": RAMP[:60].real.reshape(3, 2, 10), "rate": 5},
    ],
)
def test_equal_takes_are_saved_as_npz(tmp_path, data):
    names = {"class_names": ["z", "unused", "a"], "radar_names": ["y", "x"]}
    dataset = load_arrays(tmp_path, label=[0, 2, 2], person=["p", "", "q"], **names, **data)
    saved = save_takes(dataset.subset([2, 1, 0]), tmp_path / "kept")
    assert saved.name == "kept.npz"
    assert contents(load_dataset(saved)) == contents(dataset.subset([2, 1, 0]))
    with pytest.raises(InputError, match="exists"):
        save_takes(dataset, saved)


def test_unequal_takes_are_saved_as_a_folder(tmp_path):
    soundfile.write(tmp_path / "real.wav", np.linspace(0, 0.5, 30), 100)
    names = {"class_names": ["z", "unused", 'a,"b'], "radar_names": ["y", "x"]}
    (tmp_path / "names.json").write_text(json.dumps(names))
    text = 'file,label,radar,take,day\nd/a.cf32,"a,""b",x,1,mon\nreal.wav,z,y,2\nd/b.cf32,z,x,2\n'
    dataset = load_text(tmp_path, text)
    assert dataset.radars == ("y", "x")
    saved = save_takes(dataset, tmp_path / "kept")
    assert saved.is_dir()
    assert contents(load_dataset(saved)) == contents(dataset)


def test_samples_from_an_array():
    clip = Samples.from_array(RAMP, 500)
    clip.read()[:] = 0
    assert (clip.seconds, clip.read()[1]) == (2, 1 + 1j)


def test_names():
    for name in ("손뼉", "<script>", "a b"):
        check_label(name)
        check_topic_level("radar", name)
    check_label("sit/stand")
    for name in ("", "a/b", "+", "#", "..", "a\n"):
        with pytest.raises(InputError, match="site name"):
            check_topic_level("site", name)
