"""A whole site as `quorad install site` keeps it: its machines, its secrets and their bundles."""

import datetime
import ipaddress
import json
import os
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from quorad.errors import InputError
from quorad.files import prepare_new_folder
from quorad.mqtt.broker import Broker
from quorad.service import mosquitto
from quorad.service.bundles import HUB, OPERATOR, Bundle, Settings
from quorad.service.installing import NOT_RADARS, File, check_name, check_radar_name

FORMAT = 1
PLAN = "site.json"
KEEP_DAYS = 7  # of motions on each radar, as far back as `quorad review` looks by default
VALID_YEARS = 30  # of the broker's certificate, which nothing renews
# A Pi with no network time starts in the past.
VALID_FROM = datetime.datetime(1970, 1, 2, tzinfo=datetime.UTC)


@dataclass
class SitePlan:
    shared: Settings  # in every config
    radars: dict[str, Settings] = field(default_factory=dict)
    fusion: Settings = field(default_factory=dict)
    passwords: dict[str, str] = field(default_factory=dict, repr=False)  # by user
    certificate: str = ""
    key: str = field(default="", repr=False)  # empty if the broker is not the site's own
    deploy_keys: list[str] = field(default_factory=lambda: _key_pair(), repr=False)

    @classmethod
    def with_own_broker(cls, site: str, hub: str) -> Self:
        check_name("site", site)
        try:
            broker = Broker.parse(f"mqtts://{hub}")
        except InputError:
            raise InputError("--hub takes the hub's name or address, and perhaps :PORT") from None
        certificate, key = _self_signed(broker.host)
        return cls({"site": site, "broker": str(broker)}, certificate=certificate, key=key)

    @classmethod
    def joining(cls, site: str, broker: Broker) -> Self:
        """Plan a site on an existing broker, where every machine gets that one login."""
        check_name("site", site)
        plan = cls({"site": site, "broker": str(broker)})
        if broker.user:
            plan.shared["user"], plan.passwords[broker.user] = broker.user, broker.password or ""
        if broker.exposes_password:
            plan.shared["allow-plain-password"] = True
        plan.certificate = broker.ca_file.read_text() if broker.ca_file else ""
        return plan

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (path := folder / PLAN).exists():
            return None
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("quorad_site") == FORMAT:
                return cls(**fields)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{path} is damaged; restore it from a copy") from None
        raise InputError(f"{path} is from a later Quorad; upgrade this machine's")

    def add(self, name: str, source: str, carrier: float) -> None:
        """Add a radar, or change its source and carrier; it keeps its password and settings."""
        check_radar_name(name)
        if name == "hub":
            raise InputError("hub names the hub's bundle; give the radar a different name")
        defaults: Settings = {}
        if not source.startswith("serial:"):  # a board has no samples to serve
            defaults = {"captures": True, "keep-motions": KEEP_DAYS}
        own = self.radars.setdefault(name, defaults)
        own |= {"source": source, "carrier": carrier}

    def set(self, name: str, key: str, value: str | float | bool) -> None:
        """Change a setting of a radar or of fusion. An empty value removes it."""
        own = self.fusion if name == HUB else self.radars.get(name)
        if own is None:
            raise InputError(f"--set {name}.{key}: name {', '.join(self.radars)} or {HUB}")
        if key in (*self.shared, "radar", "user", "deploy-key", "ca-file"):
            raise InputError(f"--set {name}.{key}: the bundle itself sets {key}")
        if value != "":
            own[key] = value
        elif key in ("source", "carrier") or own.pop(key, None) is None:
            raise InputError(f"--set {name}.{key}=: {name} has no such setting to remove")

    def revoke(self, name: str, stays: bool) -> None:
        """Withdraw a radar's password on the site's own broker, and remove it unless it `stays`."""
        if name not in self.radars:
            raise InputError(f"the site has no radar {name}; it has {', '.join(self.radars)}")
        if not stays:
            del self.radars[name]
        if self.key:
            self.passwords.pop(name, None)

    def save(self, folder: Path) -> dict[Path, Bundle]:
        """Write the plan and every machine's bundle into `folder`, and return the bundles."""
        if not (folder / PLAN).exists():
            prepare_new_folder(folder)
            folder.chmod(0o700)
        if self.key:
            for user in (*NOT_RADARS, *self.radars):
                self.passwords.setdefault(user, secrets.token_urlsafe(24))
        bundles = {
            folder / _file_name(name): self._bundle(name) for name in (HUB, OPERATOR, *self.radars)
        }
        contents = {PLAN: json.dumps({"quorad_site": FORMAT} | asdict(self), indent=1).encode()}
        contents |= {path.name: bundle.encode() for path, bundle in bundles.items()}
        if self.key:
            contents["homeassistant.password"] = self.passwords["homeassistant"].encode() + b"\n"
        for name, content in contents.items():
            File(name, content, editable=False, mode=0o600).write(folder)
        for revoked in {*folder.glob("*.bundle")} - bundles.keys():
            revoked.unlink()
        if owner := os.environ.get("SUDO_UID"):  # who must be able to copy them
            for path in (folder, *(folder / name for name in contents)):
                os.chown(path, int(owner), -1, follow_symlinks=False)
        return bundles

    def _bundle(self, name: str) -> Bundle:
        settings = ({"user": name} if self.key else {}) | self.shared
        password = self.passwords.get(str(settings.get("user")), "")
        private, public = self.deploy_keys
        if name == OPERATOR:
            return Bundle(name, settings, password, self.certificate, private)
        parts = password, self.certificate, public
        if name != HUB:
            return Bundle(name, {"radar": name} | self.radars[name] | settings, *parts)
        if not self.key:
            return Bundle(name, self.fusion | settings, *parts)
        port = Broker.parse(str(settings["broker"])).port
        settings["broker"] = f"mqtts://127.0.0.1:{port}"
        password_file = mosquitto.password_file(self.passwords)
        return Bundle(name, self.fusion | settings, *parts, self.key, password_file)


def _file_name(name: str) -> str:
    return f"{'hub' if name == HUB else name}.bundle"


def _key_pair() -> list[str]:
    """Make the keys that sign deploys, in PEM: the private one, then the public one."""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key, pem = Ed25519PrivateKey.generate(), forms.Encoding.PEM
    return [
        key.private_bytes(pem, forms.PrivateFormat.PKCS8, forms.NoEncryption()).decode(),
        key.public_key().public_bytes(pem, forms.PublicFormat.SubjectPublicKeyInfo).decode(),
    ]


def _self_signed(host: str) -> tuple[str, str]:
    """Make the broker's self-signed certificate and its key, in PEM."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def named(host: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            return x509.DNSName(host)

    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Quorad broker")])
    until = datetime.datetime.now(datetime.UTC) + datetime.timedelta(365 * VALID_YEARS)
    names = x509.SubjectAlternativeName(map(named, dict.fromkeys((host, "localhost", "127.0.0.1"))))
    certificate = (
        x509.CertificateBuilder(
            subject, subject, key.public_key(), x509.random_serial_number(), VALID_FROM, until
        )
        .add_extension(names, critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem).decode(), private.decode()
