"""Mosquitto's own files: its passwords, its ACL, and whether somebody already uses it."""

import base64
import hashlib
import re
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path

from quorad.errors import InputError
from quorad.files import keep_copy, write_atomically
from quorad.mqtt.broker import PORTS
from quorad.service.installing import SHARED_CONFIG, acl_for

_ROUNDS = 101  # as mosquitto_passwd; the passwords are random, so more would add nothing
_ESTABLISHED = "01"  # in /proc/net/tcp
# Settings that show a broker has been set up for somebody.
_IN_USE = r"\w*listener\w*|port|password_file|acl_file|allow_anonymous|\w*plugin|connection"


def password_file(passwords: Mapping[str, str]) -> str:
    """Write Mosquitto's password file, in its format $7$: salted PBKDF2 with SHA-512."""

    def line(user: str, password: str) -> str:
        salt = secrets.token_bytes(12)
        digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
        salt64, digest64 = (base64.b64encode(part).decode() for part in (salt, digest))
        return f"{user}:$7${_ROUNDS}${salt64}${digest64}\n"

    return "".join(line(*login) for login in passwords.items())


def update_acl(path: Path) -> int:
    """Append the rules that an installed ACL lacks, after keeping a copy. Return how many."""
    content = path.read_bytes()
    text = content.decode(errors="replace")
    sites = re.findall(r"(?m)^\s*pattern write quorad/([^/]+)/radar/%u/#", text)
    if not sites:
        raise InputError(f"{path} is not an ACL that quorad install wrote")
    present = set(_rules(text))
    missing = [rule for site in sites for rule in _rules(acl_for(site)) if rule not in present]
    if missing:
        keep_copy(path)
        lines = (f"{user}\n{rule}".strip() + "\n" for user, rule in missing)
        write_atomically(
            path, [content, b"\n# Added by quorad install.\n", *map(str.encode, lines)]
        )
    return len(missing)


def _rules(acl: str) -> Iterator[tuple[str, str]]:
    """Yield an ACL's rules, each after its `user` line; for a pattern, which has none, ""."""
    user = ""
    for line in (" ".join(line.split()) for line in acl.splitlines()):
        if line.startswith("user "):
            user = line
        elif line.startswith("topic "):
            yield user, line
        elif line.startswith("pattern "):
            yield "", line


def check_unused(root: Path) -> None:
    """Refuse a Mosquitto that is in use: our passwords and ACL would lock its clients out."""
    if (root / SHARED_CONFIG).exists():
        return
    signs = [f"{path} sets {key}" for path, key, _ in _settings(root) if re.fullmatch(_IN_USE, key)]
    if root == Path("/") and _has_clients(PORTS["mqtt"]):
        signs.append(f"clients are connected to port {PORTS['mqtt']}")
    if signs:
        raise InputError(
            f"this machine's Mosquitto is in use ({signs[0]}), and this would lock its clients out;"
            " use quorad install site, which runs a broker of its own or joins this one"
        )


def check_port_free(root: Path, port: int) -> None:
    for path, key, values in _settings(root):
        if key in ("listener", "port") and values[:1] == [str(port)]:
            raise InputError(
                f"{path} gives port {port} to this machine's Mosquitto;"
                f" run quorad install site with another, as in --hub NAME:{port + 1}"
            )


def _settings(root: Path) -> Iterator[tuple[Path, str, list[str]]]:
    for path in sorted((root / "etc/mosquitto").rglob("*.conf")):
        for words in map(str.split, path.read_text(errors="replace").splitlines()):
            if words:
                yield path, words[0], words[1:]


def _has_clients(port: int) -> bool:
    tables = (path.read_text().splitlines()[1:] for path in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table)
    return any(row[1].endswith(f":{port:04X}") and row[3] == _ESTABLISHED for row in rows)
