"""The demo's child processes and its temporary folder."""

import subprocess
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple, Self

from quorad.errors import RunError


class Child(NamedTuple):
    name: str
    process: subprocess.Popen[str]
    log: Path

    def failure(self) -> RunError:
        """Wait for the process to end, and make an error of its status and last message."""
        status = self.process.wait()
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        last_words = self.log.read_text(errors="replace").splitlines()[-1:]
        return RunError("; its last message: ".join([f"{self.name} {how}", *last_words]))

    def first_line(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line:
            raise self.failure()
        return line.removesuffix("\n")


def _python(module: str, *arguments: object) -> list[str]:
    # -P: a folder named quorad in the working directory must not hide the package.
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


class Processes:
    """Starts child processes, which with `folder` are gone after the `with` block."""

    def __init__(self) -> None:
        self._children: list[Child] = []
        self._janitor = subprocess.Popen(
            _python("quorad.tools.demo.janitor"),
            stdin=PIPE,
            stdout=PIPE,
            text=True,
            process_group=0,
        )
        assert self._janitor.stdout
        folder = self._janitor.stdout.readline().removesuffix("\n")
        if not folder:
            raise RunError("cannot make a temporary folder; check TMPDIR")
        self.folder = Path(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.process.kill()
        for child in self._children:
            child.process.communicate()
        self._janitor.communicate()

    def start(self, name: str, module: str, *arguments: object) -> Child:
        log = self.folder / f"{len(self._children)}.log"
        with log.open("wb") as errors:
            process = subprocess.Popen(
                _python(module, *arguments),
                stdin=DEVNULL,
                stdout=PIPE,
                stderr=errors,
                text=True,
                process_group=self._janitor.pid,
            )
        self._children.append(Child(name, process, log))
        return self._children[-1]
