"""Draws docs/method.png: one simulated gesture, from each radar's spectrogram to the decision."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import quorad
from bench.recognition import trained_in
from quorad.core.native import IQ
from quorad.simulation import Person, Room, Scene

GESTURE = "circle"
WINDOW, HOP = 200, 10  # samples at the room's 2 kS/s
SHOWN_HZ, SHOWN_DB = 120, 40


def draw_spectrogram(axes: Axes, iq: IQ, rate: float, start: float, stop: float) -> None:
    """Draws the stream around a motion, and marks the span that the radar voted on."""
    magnitudes = np.fft.fftshift(quorad.spectrogram(iq - iq.mean(), WINDOW, HOP), axes=1)
    decibels = 20 * np.log10(magnitudes / magnitudes.max())
    times = (np.arange(len(decibels)) * HOP + WINDOW / 2) / rate
    doppler = np.fft.fftshift(np.fft.fftfreq(WINDOW, 1 / rate))
    axes.pcolormesh(times, doppler, decibels.T, vmin=-SHOWN_DB, cmap="magma")
    axes.vlines([start, stop], -SHOWN_HZ, SHOWN_HZ, "white", "dashed")
    axes.set(xlim=(3.4, 6.2), ylim=(-SHOWN_HZ, SHOWN_HZ))


def main() -> None:
    room = Room.spread_out()
    model = trained_in(room, 0)
    person = Person.random(np.random.default_rng(100))
    streams = Scene.from_labels(room, person, [GESTURE], lead=4).render()
    figure = Figure((10, 6), layout="constrained")
    rows, ballots = figure.subplots(len(streams), 2, sharex="col", width_ratios=(3, 2)), {}
    for (left, right), (name, iq) in zip(rows, streams.items(), strict=True):
        radar = model.radar(name)
        listener = radar.listen(room.rate)
        motion = [*listener.feed(iq), *listener.flush()][0]
        ballots[name] = radar.unpack(radar.pack(model.tag, 0, motion.vote))[2]
        draw_spectrogram(left, iq, room.rate, motion.start, motion.stop)
        left.set_ylabel(f"{name}\nDoppler, Hz")
        right.barh(model.classes, motion.vote.probabilities, color="silver", label="exact")
        right.barh(model.classes, ballots[name], height=0.35, label="as sent")
    rows[0, 0].set_title("Spectrogram, and the motion found")
    rows[0, 1].set_title("Vote, on 8 bits")
    rows[0, 1].legend()
    rows[-1, 0].set_xlabel("Seconds")
    rows[-1, 1].set_xlabel("Probability")
    figure.suptitle("Decision: {}, with confidence {:.2f}".format(*model.fuse(ballots)))
    figure.savefig(Path(__file__).parents[1] / "docs/method.png", dpi=90)


if __name__ == "__main__":
    main()
