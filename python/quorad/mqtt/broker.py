"""Where the broker is, how each side proves who it is, and what to do when that fails."""

import ipaddress
import ssl
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn, Self
from urllib.parse import unquote, urlsplit

from quorad.errors import InputError

PORTS = {"mqtt": 1883, "mqtts": 8883}
WRONG_TIME = (9, 10)  # OpenSSL's codes for a certificate that is not yet, or no longer, valid
WRONG_NAME = (62, 64)  # and for one made out to another host name or address
# By paho's names for the reasons to refuse a connection.
_REMEDIES = {
    "Bad user name or password": "check the user and password",
    "Not authorized": "check the user and password, and that the broker allows its client-id",
    "Client identifier not valid": "give a client-id that the broker allows",
    "Retain not supported": "Quorad's statuses need retained messages; allow them on the broker",
    "Unsupported protocol version": "Quorad needs MQTT 5 or 3.1.1",
}
_OTHER_REMEDY = "see the broker's log"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


@dataclass(frozen=True)
class Broker:
    """A broker's address. Neither its text nor its repr shows the password."""

    scheme: str
    host: str
    port: int
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    client_id: str | None = None  # random if None

    @classmethod
    def parse(cls, url: str) -> Self:
        # The message leaves the URL out: in a malformed one, the password could be anywhere.
        malformed = InputError(
            "the broker must be mqtt://[user[:password]@]host[:port], or the same with mqtts://;"
            " in a password, write / ? # as %2F %3F %23"
        )
        try:
            parts = urlsplit(url)
            port, host = parts.port, (parts.hostname or "").encode("idna").decode()
        except ValueError:
            raise malformed from None
        surplus = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in PORTS or not host or port == 0 or surplus:
            raise malformed
        user, password = (text and unquote(text) for text in (parts.username, parts.password))
        return cls(parts.scheme, host, port or PORTS[parts.scheme], user, password)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"

    @property
    def exposes_password(self) -> bool:
        """Whether the password would cross the network unencrypted."""
        return bool(self.password) and self.scheme == "mqtt" and not is_loopback(self.host)

    def second_client(self, role: str) -> Self:
        """Copy it with another client id, since two connections with one id oust each other."""
        return replace(self, client_id=self.client_id and f"{self.client_id}-{role}")

    def tls_context(self) -> ssl.SSLContext:
        """Make a context that trusts only `ca_file`, or without one the system's authorities."""
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise InputError(f"{self.ca_file}: cannot read a PEM certificate: {error}") from None
        if self.ca_file:  # from 3.13, Python would refuse an authority made by Mosquitto's manual
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self.cert_file:
            try:
                context.load_cert_chain(self.cert_file, self.key_file, self._refuse_passphrase)
            except OSError as error:
                raise InputError(
                    f"{self.cert_file} and {self.key_file or 'no key-file'}: cannot read a PEM"
                    f" certificate and the key that belongs to it: {error}"
                ) from None
        return context

    def _refuse_passphrase(self) -> NoReturn:
        key = self.key_file or self.cert_file
        raise InputError(f"{key}: the key has a passphrase; remove it with `openssl pkey`")

    def explain_failure(self, error: OSError) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            if error.verify_code in WRONG_TIME:
                remedy = "check this machine's clock, or renew the certificate"
            elif error.verify_code in WRONG_NAME:
                remedy = "call the broker by a name that is in its certificate"
            else:
                remedy = "give the authority that signed it as ca-file"
            cause = error.verify_message.rstrip(".")
            return f"has a certificate that cannot be trusted ({cause}); {remedy}"
        if isinstance(error, ssl.SSLError | ConnectionResetError):
            return self.explain_hang_up(str(error))
        return f"cannot be reached ({error}); check its address, and that it is running"

    def explain_hang_up(self, cause: str) -> str:
        if self.scheme == "mqtt":
            remedy = "if that port speaks TLS, write mqtts://"
        elif self.cert_file:
            remedy = f"check that it speaks TLS and accepts the client certificate {self.cert_file}"
        else:
            remedy = "check that it speaks TLS; if it wants a client certificate, give cert-file"
        return f"hung up before the login ({cause}); {remedy}"

    def explain_refusal(self, cause: str) -> str:
        who = "a client with no user name" if self.user is None else f"user {self.user}"
        if self.user is not None and self.password is None:
            who += ", who gave no password"
        return f"refused {who} ({cause}); {_REMEDIES.get(cause, _OTHER_REMEDY)}"
