"""Jinja templates that escape every value, control characters included."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from quorad.console.output import plain


def load_template(path: Path, filters: Mapping[str, Any]) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(path.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_spelt_out,
    )
    templates.filters |= filters
    return templates.get_template(path.name)


def _spelt_out(value: object) -> object:
    """Spell out the control characters in a string, unless it is already markup."""
    safe = not isinstance(value, str) or hasattr(value, "__html__") or value.isprintable()
    return value if safe else plain(value)
