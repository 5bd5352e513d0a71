"""How a lazy array looks, as text and in a notebook."""

import html
from typing import Any

from . import _session
from ._code import Node
from ._lines import Lines, input_name

MOST_ROWS, MOST_CHARACTERS = 12, 100


def show_bytes(amount: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB", "TiB"):
        if amount < 1000:
            return f"{amount:.3g} {unit}"
        amount /= 1024
    return f"{amount:.3g} PiB"


def one_line(text: str) -> str:
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return text if len(text) <= MOST_CHARACTERS else text[: MOST_CHARACTERS - 3] + "..."


def title(node: Node, nbytes: int) -> str:
    facts = node.facts
    axes = [str(length) for length in facts["shape"]]
    if facts["dims"] is not None:
        axes = [f"{dim}: {length}" for dim, length in zip(facts["dims"], axes)]
    kind = "ndarray" if facts["dims"] is None else "DataArray"
    name = f" {facts['name']!r}" if facts["name"] else ""
    return f"lazy {kind}{name} ({', '.join(axes)}) {facts['dtype']}, {show_bytes(nbytes)}"


def show_range(coordinate: dict[str, Any]) -> str:
    first, last, units = (coordinate[key] for key in ("first", "last", "units"))
    ends = first if first == last else f"{first} to {last}"
    return " ".join(filter(None, [f"({', '.join(coordinate['dims'])})", ends, units]))


def sections(node: Node) -> dict[str, list[str]]:
    details = _session.details(node)
    written = Lines({input_name(node) if node.source else "result": node})
    width = max((len(c["name"]) for c in details["coordinates"]), default=0)
    every = {
        "Coordinates": [f"{c['name']:{width}} {show_range(c)}" for c in details["coordinates"]],
        "Attributes": [f"{name}: {text}" for name, text in details["attrs"].items()],
        "Inputs": [
            f"{name}: " + ", ".join(f"{key}={value!r}" for key, value in source.keys.items())
            for name, source in written.inputs.items()
        ],
        "Lines": [] if node.source else "\n".join(written.lines).splitlines(),
    }
    for rows in every.values():
        if len(rows) > MOST_ROWS:
            rows[MOST_ROWS // 2 : -MOST_ROWS // 2] = ["..."]
    return {heading: [*map(one_line, rows)] for heading, rows in every.items() if rows}


def as_text(node: Node, nbytes: int) -> str:
    lines = [f"<slabmill: {title(node, nbytes)}>"]
    for heading, rows in sections(node).items():
        lines += [f"{heading}:", *(f"  {row}" for row in rows)]
    return "\n".join(lines)


def as_html(node: Node, nbytes: int) -> str:
    cell = 'style="text-align: left; vertical-align: top"'
    rows = "".join(
        f'<tr><th {cell}>{heading}</th><td {cell}><pre style="margin: 0; background: none">'
        + html.escape("\n".join(rows))
        + "</pre></td></tr>"
        for heading, rows in sections(node).items()
    )
    return f"<div><b>slabmill</b>: {html.escape(title(node, nbytes))}<table>{rows}</table></div>"
