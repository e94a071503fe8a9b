"""A site on a secured Mosquitto, whose services keep state and take deploys."""

import json
import shutil
import subprocess

import pytest

from brokers import PATIENCE, find_program, wait_until

RADARS = ["radar1", "radar2", "radar3"]
SILENT = ("--source", "-", "--rate", 2000, "--format", "cf32_le")


def make_key_pair(folder, name):
    private, public = folder / f"{name}.key", folder / f"{name}.pub"
    openssl = find_program("openssl")
    subprocess.run([openssl, "genpkey", "-algorithm", "ed25519", "-out", private], check=True)
    subprocess.run([openssl, "pkey", "-in", private, "-pubout", "-out", public], check=True)
    return private, public


class LearningSite:
    def __init__(self, hub, spawn, observe, model, folder):
        self.hub, self.folder, self._spawn = hub, folder, spawn
        self.model = shutil.copy(model, folder / "room.quorad")
        self.key, self.public_key = make_key_pair(folder, "deploy")
        self.observer = observe(hub.broker("operator"), "quorad/default/capture/request")
        self.processes = {}
        self._logins = {user: hub.options(user) for user in hub.USERS}

    def start(self, name, *arguments, room=None, model=True):
        """An agent with no source and no room waits on a silent pipe."""
        own = ["--state", self.folder / name, "--deploy-key", self.public_key, *self._logins[name]]
        own += ["--model", self.model] if model else []
        if name != "fusion":
            own += [
                "--radar",
                name,
                "--keep-motions",
                7,
                *(() if "--source" in arguments else SILENT),
            ]
        module = "quorad_fusion" if name == "fusion" else "quorad_edge"
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = self._spawn(
                module, *own, *arguments, stdin=subprocess.PIPE, stderr=log
            )
        if room:
            room.connect(name, self.processes[name])

    def start_all(self, *fusion_arguments, room=None, **options):
        self.start("fusion", *fusion_arguments, **options)
        for name in RADARS:
            self.start(name, room=room, **options)
        wait_until(
            lambda: [self.state(name) not in (None, "offline") for name in RADARS] == [True] * 3,
            "the radars",
        )

    def stop(self, *names, how="terminate"):
        for name in names:
            getattr(self.processes[name], how)()
        for name in names:
            self.processes.pop(name).wait(PATIENCE)
            topic = "fusion/status" if name == "fusion" else f"{name}/status"
            wait_until(
                lambda topic=topic: not self.observer.latest(topic).get("online"), f"{name} to go"
            )

    def replay(self, scene, names=RADARS):
        """The decisions on a folder of recordings, played flat out."""
        before = len(self.observer.payloads("/decision"))
        for name in names:
            source = "--source", scene / f"{name}.sigmf-meta", "--speed", 0, "--wait", PATIENCE
            self.start(name, *source, model=name in RADARS)
            if name not in RADARS:
                assert self.processes[name].wait(PATIENCE) == 0
        assert [self.processes.pop(name).wait(PATIENCE) for name in names] == [0] * len(names)
        wait_until(lambda: {self.state(name) for name in names} == {"offline"}, "the end")
        count = self.observer.latest("fusion/status")["decisions"]
        wait_until(
            lambda: any(
                d["id"].endswith(f"-{count}") for d in self.observer.json("/decision")[before:]
            ),
            "the last",
        )
        return self.observer.json("/decision")[before:]

    def state(self, name):
        status = self.observer.latest("fusion/status")
        return status["radars"].get(name, {}).get("state") if status.get("online") else None

    def models(self):
        topics = (
            "fusion/status" if name == "fusion" else f"{name}/status" for name in self.processes
        )
        return {self.observer.latest(topic).get("model") for topic in topics}

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def begin(self, *arguments):
        """One of the operator's commands."""
        signs = ("--signing-key", self.key) * (arguments[0] in ("deploy", "review"))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return self._spawn(
            "quorad", arguments[0], *signs, *self._logins["operator"], *arguments[1:], **pipes
        )

    def run(self, *arguments):
        process = self.begin(*arguments, "--json")
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return [json.loads(line) for line in output.splitlines()]

    def refusal(self, *arguments):
        process = self.begin(*arguments)
        errors = process.communicate()[1]
        assert process.returncode in (1, 2) and "Traceback" not in errors, errors
        return errors


@pytest.fixture
def learning_site(secure_site, spawn, observe, room_model, tmp_path):
    return LearningSite(secure_site, spawn, observe, room_model, tmp_path)
