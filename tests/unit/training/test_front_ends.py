"""The choice of the STFT must serve the detector as well as the classifier."""

from quorad.datasets import load_dataset
from quorad.simulation import Person, Room, Scene, takes, write_takes
from quorad.training import front_ends, train

LABELS = ["push", "clap"]


def test_a_window_that_wins_by_chance_does_not_hide_motions(tmp_path, monkeypatch):
    room = Room.spread_out()
    write_takes(tmp_path / "takes", room, takes(room, LABELS, people=2, repeats=2))
    # 0.096 s, the usual window here, and half of that.
    monkeypatch.setattr(front_ends, "_working_rate", lambda *_: room.rate / 6)
    monkeypatch.setattr(front_ends, "_framings", lambda *_: [(32, 8), (16, 4)])
    monkeypatch.setattr(front_ends, "clearly_better", lambda *_: True)
    model = train(load_dataset(tmp_path / "takes"))
    scene = Scene.from_labels(room, Person(), LABELS * 5, pause=(2, 3), lead=3, seed=3)
    for name, iq in scene.render().items():
        assert len(model.radar(name).listen(room.rate).feed(iq)) == len(scene.script)
