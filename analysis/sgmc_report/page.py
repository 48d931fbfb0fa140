"""HTML as a tree of elements, in which a string is always text and never markup."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from importlib import resources
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from matplotlib.figure import Figure

from .figures import style
from .text import visible

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def tag(kind: str, /, *children: Element | str, **attributes: str) -> Element:
    """An element. A trailing underscore is dropped from an attribute's name, as in `class_`."""
    element = Element(kind, {key.rstrip("_"): visible(text) for key, text in attributes.items()})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + visible(child)
        else:
            element.text = (element.text or "") + visible(child)
    return element


def remark(text: str) -> Element:
    return tag("p", text, class_="remark")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Element:
    """Each row starts with its name."""
    head = tag("tr", *(tag("th", cell) for cell in header))
    body = (tag("tr", tag("th", name), *(tag("td", c) for c in cells)) for name, *cells in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="table")


def picture(figure: Figure, caption: str) -> Element:
    """As SVG, so that the browser's fonts draw the names, whatever their script."""
    stream = io.BytesIO()
    with style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
    image = tag("img", alt=caption)
    image.set("src", source)
    return tag("figure", image, tag("figcaption", caption))


def document(title: str, body: Iterable[Element]) -> str:
    sheet = Element("style")
    sheet.text = resources.files("sgmc_report").joinpath("page.css").read_text(encoding="utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": POLICY}),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        sheet,
    )
    root = tag("html", head, tag("body", *body), lang="en")
    return f"<!DOCTYPE html>\n{ElementTree.tostring(root, 'unicode', 'html')}\n"
