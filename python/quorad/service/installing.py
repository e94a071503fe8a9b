"""Fills in the units and example configs that the services' packages carry, and writes them."""

import os
import re
import stat
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources
from importlib.util import find_spec
from pathlib import Path

from quorad.errors import InputError
from quorad.files import drafted

UNITS = "etc/systemd/system"
SHARED_CONFIG = "etc/mosquitto/conf.d/quorad.conf"
SHARED_ACL, OWN_ACL = "etc/mosquitto/quorad.acl", "etc/quorad/broker.acl"
_NOTICE = "# `quorad install` rewrites this file. Make your changes with `systemctl edit`.\n"
DEVICES = ("serial", "sound")  # the schemes whose devices a unit hides unless told
NOT_RADARS = ("fusion", "operator", "homeassistant")  # users in the broker's ACL
PRIVATE_FOLDERS = (Path("/tmp"), Path("/var/tmp"))  # a service gets empty ones of its own
REINSTALL = "install Quorad in a virtual environment in /opt/quorad, made by the system's Python"


@dataclass(frozen=True)
class File:
    path: str
    content: str | bytes
    editable: bool = True  # by the user, so never written twice
    mode: int = 0o644

    def write(self, root: Path) -> bool:
        """Write it below `root`. False if it is editable and the user's copy was kept."""
        path = root / self.path
        if self.editable and os.path.lexists(path):
            return False
        umask = os.umask(0o022)  # the services run as users of their own, and must get in
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        finally:
            os.umask(umask)
        with drafted(path) as draft:
            content = self.content
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.chmod(self.mode)
        return True


def edge_files(name: str, site: str, pipe: str | None, devices: Iterable[str] = ()) -> list[File]:
    """Make an agent's unit, drop-ins and example config. It may open the kinds of `devices`."""
    check_radar_name(name)
    files = _service_files("edge", "quorad-edge@.service", f"edge-{name}", name, site)
    drop_ins = _drop_ins(name)
    if pipe:
        text = _fill("edge", "pipe.conf", PROGRAM=_program("edge"), PIPE=_quote(pipe, "$%"))
        files.append(File(f"{drop_ins}/pipe.conf", text, editable=False))
    for kind in devices:
        text = _fill("edge", f"{kind}.conf")
        files.append(File(f"{drop_ins}/{kind}.conf", text, editable=False))
    return files


def disabled_pipe_files(name: str, root: Path) -> list[File]:
    """Blank an earlier pipe's drop-in, if there is one, or it would override the new source."""
    path = f"{_drop_ins(name)}/pipe.conf"
    if not (root / path).exists():
        return []
    return [File(path, "# This radar is no longer on a pipe.\n", editable=False)]


def _drop_ins(name: str) -> str:
    return f"{UNITS}/quorad-edge@{name}.service.d"


def fusion_files(site: str) -> list[File]:
    return _service_files("fusion", "quorad-fusion.service", "fusion", "fusion", site)


def broker_files(site: str) -> list[File]:
    """Make the config and the ACL that secure the machine's own Mosquitto."""
    check_name("site", site)
    return [
        File(SHARED_CONFIG, _fill("fusion", "mosquitto.conf")),
        File(SHARED_ACL, acl_for(site)),
    ]


def own_broker_files(site: str, port: int) -> list[File]:
    """Make the unit, the config and the ACL of a second Mosquitto, for this site alone.

    In the machine's own, the passwords and the ACL would hold for all of its other clients.
    """
    check_name("site", site)
    unit = _fill("fusion", "quorad-broker.service", SHARED=_shared("sandbox.service"))
    return [
        File(f"{UNITS}/quorad-broker.service", _NOTICE + unit, editable=False),
        File("etc/quorad/broker.conf", _fill("fusion", "broker.conf", PORT=str(port))),
        File(OWN_ACL, acl_for(site)),
    ]


def acl_for(site: str) -> str:
    return _fill("fusion", "mosquitto.acl", SITE=site)


def check_radar_name(name: str) -> None:
    check_name("radar", name)
    if name in NOT_RADARS:
        raise InputError(f"{name} is another user of the broker; give the radar a different name")


def check_reachable(*paths: Path) -> None:
    """Refuse an installation that a service, as a user of its own, could not run."""
    for path in paths or (Path(sys.executable), Path(__file__)):
        for folder in (*path.parents, *path.resolve().parents):
            if folder in PRIVATE_FOLDERS or not folder.stat().st_mode & stat.S_IXOTH:
                raise InputError(f"a service cannot enter {folder} to reach {path}; {REINSTALL}")


def _service_files(service: str, unit: str, stem: str, name: str, site: str) -> list[File]:
    check_name("site", site)
    shared = "\n\n".join(map(_shared, ("shared.service", "sandbox.service")))
    text = _fill(service, unit, PROGRAM=_program(service), SHARED=shared)
    return [
        File(f"{UNITS}/{unit}", _NOTICE + text, editable=False),
        File(f"etc/quorad/{stem}.toml", _fill(service, f"{service}.toml", NAME=name, SITE=site)),
        File(f"etc/quorad/{stem}.password", "", mode=0o600),
        File(f"etc/quorad/{stem}.key", "", mode=0o600),
    ]


def _shared(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text().rstrip()


def check_name(kind: str, name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        raise InputError(
            f"the {kind} name {name!r} goes into units and the broker's ACL;"
            " use only letters, digits and _ . -"
        )


def _fill(service: str, template: str, **values: str) -> str:
    """Read a template from a service's `deploy` folder, and fill in each @NAME@."""
    package = find_spec(f"quorad_{service}")  # found, but not imported
    assert package
    assert package.origin
    text = (Path(package.origin).with_name("deploy") / template).read_text()
    return re.sub("@([A-Z]+)@", lambda blank: values[blank[1]], text)


def _program(service: str) -> str:
    path = Path(sysconfig.get_path("scripts"), f"quorad-{service}")
    if not path.is_file():
        raise InputError(f"{path} is missing; {REINSTALL}")
    return _quote(str(path), "%")


def _quote(word: str, doubled: str) -> str:
    """Quote one word of an ExecStart line, and double the characters that systemd would expand.

    It expands % in every word, and $ in all but the first.
    """
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"} | {c: c + c for c in doubled}
    return f'"{word.translate(str.maketrans(escapes))}"'
