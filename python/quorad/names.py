"""Which names of classes and radars are allowed, and when two spellings are one name."""

import unicodedata

from quorad.errors import InputError


def fold(name: str) -> str:
    """Normalise a name for comparison, ignoring letter case, Unicode form and stray spaces."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def check_label(name: str) -> None:
    _check_text("class", name)


def check_topic_level(kind: str, name: str) -> None:
    """Refuse a `kind` of name (radar, site) that cannot be one MQTT topic level and a file name."""
    _check_text(kind, name)
    for character in "/+#":
        if character in name:
            raise InputError(
                f"the {kind} name {name!r} contains {character!r}, which an MQTT topic level "
                "cannot hold; rename it"
            )
    if name in (".", "..") or len(name.encode()) > 200:
        raise InputError(f"the {kind} name {name!r} cannot be a file name; rename it")


def _check_text(kind: str, name: str) -> None:
    if not name.strip():
        raise InputError(f"the {kind} name is empty")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"the {kind} name {name!r} contains a control character; rename it")
