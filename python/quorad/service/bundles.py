"""A bundle: the settings and secrets of one machine of a site, and the files made from them."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from quorad.errors import InputError
from quorad.mqtt.broker import Broker
from quorad.service import installing, mosquitto
from quorad.service.installing import File

FORMAT = 1
HUB, OPERATOR = "fusion", "operator"  # any other name is a radar's
MAX_BYTES = 1 << 20
PIPE = "pipe:"  # a source that is a shell command
_MARK = "  # from the bundle"  # ends a config's line, so that a later bundle can withdraw it

Settings = dict[str, str | float | bool]


@dataclass(frozen=True)
class Bundle:
    name: str
    settings: Settings  # of its config
    password: str = field(repr=False)
    certificate: str = ""  # the broker's, in PEM
    deploy_key: str = field(default="", repr=False)  # in PEM; private only for the operator
    # Of the site's own broker, for the hub.
    broker_key: str = field(default="", repr=False)
    broker_passwords: str = field(default="", repr=False)

    def encode(self) -> bytes:
        return json.dumps({"quorad_bundle": FORMAT} | asdict(self), indent=1).encode()

    @classmethod
    def decode(cls, content: bytes, source: str) -> Self:
        try:
            fields = json.loads(content)
            version = fields.pop("quorad_bundle")
            bundle = cls(**fields) if version == FORMAT else None
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{source} is not a whole bundle from quorad install site") from None
        if bundle is None:
            raise InputError(f"{source} is from a later Quorad; upgrade this machine's")
        return bundle

    @property
    def stem(self) -> str:
        """The path of its config without .toml. The operator's lies in the working folder."""
        if self.name == OPERATOR:
            return OPERATOR
        return "etc/quorad/" + (HUB if self.name == HUB else f"edge-{self.name}")

    @property
    def pipe(self) -> str | None:
        """The shell command that writes the samples, if the source is a pipe."""
        source = str(self.settings.get("source"))
        return source.removeprefix(PIPE) if source.startswith(PIPE) else None

    def files(self, root: Path) -> list[File]:
        """Make every file to install below `root`. A config there keeps its other settings."""
        site, stem = str(self.settings["site"]), Path(self.stem)
        settings = self.settings | ({"source": "-"} if self.pipe else {})
        files = self._units(site, root)
        own = {f"{stem}.password": self.password + "\n"}
        if self.certificate:
            settings["ca-file"] = "broker.crt"
            files.append(File(str(stem.with_name("broker.crt")), self.certificate, False))
        if self.name == OPERATOR:
            settings["signing-key"], own["deploy.key"] = "deploy.key", self.deploy_key
        else:
            settings["deploy-key"] = "deploy.pub"
            files.append(File(str(stem.with_name("deploy.pub")), self.deploy_key, False))
        if self.name == OPERATOR and self.password:
            settings["password-file"] = f"{stem}.password"
        if self.broker_key:
            own |= {
                "etc/quorad/broker.key": self.broker_key,
                "etc/quorad/broker.passwords": self.broker_passwords,
            }
        files += [File(path, secret.lstrip("\n"), False, 0o600) for path, secret in own.items()]
        config = root / f"{stem}.toml"
        text = config.read_text("utf-8-sig") if config.exists() else ""
        files.append(File(f"{stem}.toml", _with_settings(text, settings), False))
        return list({file.path: file for file in files}.values())  # ours replace the examples

    def _units(self, site: str, root: Path) -> list[File]:
        if self.name == OPERATOR:
            return []
        if self.name != HUB:
            scheme = str(self.settings["source"]).partition(":")[0]
            devices = [scheme] if scheme in installing.DEVICES else []
            files = installing.edge_files(self.name, site, self.pipe, devices)
            if not self.pipe and self.settings["source"] != "-":
                files += installing.disabled_pipe_files(self.name, root)
            return files
        files = installing.fusion_files(site)
        if self.broker_key:
            port = Broker.parse(str(self.settings["broker"])).port
            mosquitto.check_port_free(root, port)
            files += [
                replace(f, editable=f.path == installing.OWN_ACL)
                for f in installing.own_broker_files(site, port)
            ]
        return files


def _with_settings(config: str, settings: Mapping[str, object]) -> str:
    """Return the config's text with these settings, in place of the last bundle's."""

    def key_of(line: str) -> str:
        return re.sub("[ _]", "-", line.partition("=")[0].strip().lower())

    by_hand = (line for line in config.splitlines() if not line.endswith(_MARK))
    lines = [line for line in by_hand if key_of(line) not in settings]
    for key, value in settings.items():
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}{_MARK}")
    return "".join(f"{line}\n" for line in lines)
