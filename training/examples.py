"""What the model learns from: each labelled page, and altered copies of it.

The labelled pages are large, and nearly all English or German. The copies stand in for the rest of the web.
"""

import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from turbohtml import Element, Text, parse

from lagotto.reading.html.headline import find_headline
from lagotto.reading.html.layout import Layout
from lagotto.reading.html.metadata import PageMetadata
from lagotto.reading.html.outline import Outline
from lagotto.reading.html.tidy import tidy
from training.labels import label
from training.pages import LabelledPage

_COPY_WEIGHT = 0.4
# Zyte's labels are the cleanest, and trafilatura's snippets are the hard cases of their pages.
_PAGE_WEIGHTS = {"trafilatura": 1.2, "wcxb": 1.0, "zyte": 2.0}


@dataclass(frozen=True)
class TrainingExample:
    """A page or an altered copy of one, with a label and a weight for each block."""

    site: str
    layout: Layout
    labels: np.ndarray
    weights: np.ndarray
    original: bool


def examples_of(page: LabelledPage, rng: random.Random) -> Iterator[TrainingExample]:
    metadata, body = _open(page.html, page.url)
    outline = Outline(body)
    if len(outline.texts) < 2:
        return
    labels = label(page, outline.texts)
    yield _example(page, metadata, outline, labels, original=True)
    if not page.text or not (labels > 0.5).any():
        return
    known = dict(zip((nodes[0] for nodes in outline.nodes), labels, strict=True))
    if rng.random() < 0.5:
        _shrink(outline, labels, rng)
    else:
        translate(body, metadata, rng.choice(ALPHABETS))
    if rng.random() < 0.3:
        _scramble_names(body)
    outline = Outline(body)
    if len(outline.texts) > 1:
        labels = np.array([known.get(nodes[0], np.nan) for nodes in outline.nodes])
        yield _example(page, metadata, outline, labels, original=False)


def _open(html: str, url: str) -> tuple[PageMetadata, Element]:
    tree = parse(html, positions=False)
    return PageMetadata(tree, url), tidy(tree)


def _example(
    page: LabelledPage, metadata: PageMetadata, outline: Outline, labels: np.ndarray, *, original: bool
) -> TrainingExample:
    layout = Layout(outline, find_headline(outline, metadata), metadata)
    known, labels = ~np.isnan(labels), np.nan_to_num(labels)
    if page.text:
        # Each page counts about the same, and within it a long block counts more than a short one.
        weights = known * (layout.size + 15) ** 0.6
        weights /= weights @ (0.25 + 0.75 * labels) + 1
    else:
        weights = known / max(8, known.sum())
    weights *= _PAGE_WEIGHTS[page.source] * (1 if original else _COPY_WEIGHT)
    return TrainingExample(page.site, layout, labels, weights, original)


def _shrink(outline: Outline, labels: np.ndarray, rng: random.Random) -> None:
    """Leave the start of the content and a few pieces of the rest, as on a small site."""
    content = labels > 0.5
    keep = content & (content.cumsum() <= rng.choice((2, 4, 8, 16, 1000)))
    share, piece = rng.choice((0, 0.05, 0.15, 0.4)), rng.choice((2, 5, 12))
    for start in range(0, len(labels), piece):
        if rng.random() < share:
            keep[start : start + piece] |= ~content[start : start + piece]
    for nodes, kept, tag in zip(outline.nodes, keep, outline.tags, strict=True):
        if not kept and tag != "h1":
            for node in nodes:
                node.extract()


# The first letter, the number of letters, how many stand for one Latin letter, and whether words are spaced.
ALPHABETS = (
    (0x4E00, 3000, 0.4, False),
    (0x3041, 86, 0.6, False),
    (0x0430, 32, 1.1, True),
    (0x61, 26, 1.0, True),
)


def translate(body: Element, metadata: PageMetadata, alphabet: tuple[int, int, float, bool]) -> None:
    """Put the page into a made-up language, in which no known word helps."""
    first, letters, ratio, spaced = alphabet

    def word(found: re.Match[str]) -> str:
        seed = zlib.crc32(found[1].lower().encode())
        made = "".join(
            chr(first + (seed >> n % 24) % letters) for n in range(max(1, round(len(found[1]) * ratio)))
        )
        return (made.capitalize() if found[1][0].isupper() else made) + found[2] * spaced

    def sentence(text: str) -> str:
        return re.sub(r"([^\W\d_]+)( ?)", word, text)

    for node in body.descendants:
        if isinstance(node, Text):
            node.data = sentence(node.data)
    metadata.title = sentence(metadata.title)
    metadata.meta = {
        name: sentence(text) if re.search("title|description", name) else text
        for name, text in metadata.meta.items()
    }


def _scramble_names(body: Element) -> None:
    """Many sites' classes are generated, or are words of another language."""
    for element in body.iter_elements():
        for name in ("class", "id"):
            if value := element.attr(name):
                element.attrs[name] = f"{zlib.crc32(value.encode()):x}"
