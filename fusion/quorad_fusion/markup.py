"""HTML in which every string is text unless `tag` made it."""

from html import escape

from quorad.console.output import plain

VOID = {"img", "link", "meta"}


class Html(str):
    """Markup that is already escaped."""


def tag(selector: str, *children: str, **attributes: object) -> Html:
    """`tag("p.note", "a < b", data_n=1)` is `<p class="note" data-n="1">a &lt; b</p>`."""
    name, *classes = selector.split(".")
    opening = f'{name} class="{" ".join(classes)}"' if classes else name
    for key, value in attributes.items():
        opening += f' {key.replace("_", "-")}="{_text(str(value))}"'
    inner = "".join(child if isinstance(child, Html) else _text(child) for child in children)
    return Html(f"<{opening}>" if name in VOID else f"<{opening}>{inner}</{name}>")


def _text(text: str) -> str:
    return escape(text if text.isprintable() else plain(text))
