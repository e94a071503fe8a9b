"""What the review page can see and do. Its methods are called from several threads."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.image import imsave

from quorad.core.rates import resample
from quorad.datasets.sheet import DECISION, MARK, MODEL_LABELLED
from quorad.errors import InputError, RunError
from quorad.files import keep_copy, refuse_to_overwrite
from quorad.model.container import MODEL_FILE
from quorad.tools.capture.client import CaptureClient
from quorad.tools.capture.folder import TakeFolder
from quorad.tools.capture.kept import Fetched, fetch_motion, label_motion
from quorad.tools.deploying import Deployer
from quorad.tools.hub import Record
from quorad.tools.review.worklist import Worklist
from quorad.tools.review.workshop import Candidate, train_and_compare
from quorad.training.corpus import FrontEnd

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

MODEL = "site.quorad"  # in the folder of takes
RANGE = 35.0  # dB in a picture


@dataclass
class Job:
    """The state of training or deploying, which goes on while the page is used."""

    step: str = ""
    done: float = 0.0  # its share
    running: bool = False
    failed: bool = False


class Review:
    def __init__(
        self,
        path: Path,
        hub: Deployer,
        client: CaptureClient,
        since: float,
        key: Ed25519PrivateKey | None,
    ) -> None:
        self.path, self.key = path, key
        self.worklist, self.job = Worklist(hub, since), Job()
        self.comparison: Candidate | None = None
        self.model = hub.model()
        self._hub, self._client = hub, client
        self._lock = threading.Lock()
        self._undoing: list[tuple[str, Callable[[TakeFolder], object]]] = []
        self._motions: dict[str, Fetched] = {}
        self.refresh()

    @property
    def can_undo(self) -> bool:
        return bool(self._undoing)

    def refresh(self) -> None:
        """Fetch new decisions and any new model, and read the folder's labels again."""
        self.worklist.refresh()
        if self._hub.fusion and self._hub.fusion.model != self.model.id:
            self.model = self._hub.model()
        with self._folder():
            pass

    def record(self, key: str) -> Record:
        if key not in self.worklist.records:
            raise InputError("that decision is no longer listed; reload the page")
        return self.worklist.records[key]

    def motion(self, key: str) -> Fetched:
        """Fetch a decision's motion. The latest few are cached, unless a radar was offline."""
        fetched = self._motions.get(key)
        if fetched is None or "is offline" in fetched.problems.values():
            fetched = fetch_motion(self._client, self.record(key), self._hub.online())
            self._motions = dict([*self._motions.items(), (key, fetched)][-20:])
        return fetched

    def picture(self, key: str, name: str) -> bytes:
        """A radar's spectrogram, in the model's band, as a PNG."""
        capture, radars = self.motion(key).captures[name], self.model.radars
        taken = capture.about.acquisition
        if taken.frame:
            frames = capture.samples.reshape(-1, taken.floats)
        else:
            like = next((r for r in radars.values() if not r.acquisition.frame), None)
            header = (radars.get(name, like) or radars[name]).block.header
            iq = resample(capture.samples, taken.rate, header.rate, header.refinements.cleaning)
            framing = replace(header.framing, hop=max(header.framing.window // 8, 1))
            frames = FrontEnd(header.rate, framing, False).spectrogram(iq)
        decibels = 20 * np.log10(frames.T + 1e-20)
        file = io.BytesIO()
        imsave(file, decibels, decibels.max() - RANGE, cmap="viridis", origin="lower")
        return file.getvalue()

    def label(self, key: str, label: str) -> None:
        record, fetched = self.record(key), self.motion(key)
        with self._folder() as folder:
            self._undoing.append((key, label_motion(folder, record, fetched, label).undo))

    def undo(self) -> str:
        """Take back the last label, and return its decision's id."""
        with self._folder() as folder:
            if not self._undoing:
                raise InputError("there is nothing to undo")
            key, undo = self._undoing.pop()
            undo(folder)
        return key

    def train(self) -> None:
        def work() -> str:
            self.comparison, path = None, self.path / MODEL
            refuse_to_overwrite(path, but=MODEL_FILE)
            comparison = train_and_compare(self.model, self.path, self._progress)
            keep_copy(path)
            comparison.model.save(path)
            self.comparison = comparison
            return f"Wrote model {comparison.model.id} to {path}."

        self._start("Training", work)

    def deploy(self) -> None:
        key, comparison = self.key, self.comparison
        if key is None:
            raise InputError("to deploy from here, start quorad review with --signing-key")
        if comparison is None:
            raise InputError("train first")

        def work() -> str:
            deployed = self._hub.deploy(comparison.model, key)
            self.model, self.comparison = comparison.model, None
            return " ".join(deployed.lines())

        self._start("Deploying", work)

    @contextmanager
    def _folder(self) -> Iterator[TakeFolder]:
        """Open the folder of takes, and update `labels` on leaving.

        It is locked only for a moment, so that `quorad record` can run beside the page.
        """
        with self._lock, TakeFolder(self.path) as folder:
            yield folder
            labelled = (row for row in folder.rows if row[DECISION] and row[MARK] != MODEL_LABELLED)
            self.labels = {row[DECISION]: row["label"] for row in labelled}

    def _progress(self, step: str, done: float) -> None:
        self.job = Job(step, done, running=True)

    def _start(self, step: str, work: Callable[[], str]) -> None:
        """Run `work` on a thread as the one job. What it returns is shown when it ends."""

        def run() -> None:
            outcome = Job(f"{step} failed; the terminal says why.", failed=True)
            try:
                outcome = Job(work(), 1)
            except (InputError, RunError, OSError) as error:
                outcome = Job(str(error), failed=True)
            finally:
                self.job = outcome

        with self._lock:
            if self.job.running:
                raise InputError("wait for the training or the deploy to end")
            self._progress(step, 0)
        threading.Thread(target=run, daemon=True).start()
