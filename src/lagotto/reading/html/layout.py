"""An outline as arrays of numbers. Nothing here counts words, since many scripts do not mark them."""

import unicodedata
from functools import cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from lagotto.reading.html.grams import BITS, Floats, Grams, Indices
from lagotto.reading.html.metadata import Metadata
from lagotto.reading.html.outline import ELEMENTS, HEADINGS, LINK_LENGTH, Outline

Doubles = NDArray[np.float64]

LEVELS = 4  # how many boxes around a block are described one by one
_TAGS = {tag: n for n, tag in enumerate(("", "div", "li", "dt", "dd", "tr", "pre", "p", *HEADINGS), 1)}
_KINDS = ("article", "posting", "product", "website", "faq", "discussion", "itemlist")
_OPENING = 100  # characters of a block whose wording is scored
_LOWER, _UPPER, _WIDE, _DIGIT, _SPACE, _STOP, _COMMA, _COLON, _MONEY, _OTHER = range(10)


@cache
def _character_classes() -> NDArray[np.uint8]:
    classes = np.full(0x10000, _LOWER, np.uint8)
    by_category = {"Lu": _UPPER, "Nd": _DIGIT, "Zs": _SPACE, "Sc": _MONEY}
    for code in chain(range(0x600), range(0x2000, 0x2100)):
        category = unicodedata.category(chr(code))
        classes[code] = by_category.get(category, _LOWER if category[0] in "LM" else _OTHER)
    classes[0x2100:0x3040] = classes[0xE000:] = _OTHER
    classes[0x3040:0xD7B0] = _WIDE
    for kind, marks in ((_STOP, ".!?。！？．؟۔।։።"), (_COMMA, ",;，、；،"), (_COLON, ":：")):
        classes[[ord(mark) for mark in marks]] = kind
    return classes


class Layout:
    """An outline as arrays. It holds no part of the tree, so training can keep many."""

    def __init__(self, outline: Outline, headline: int | None, about: Metadata) -> None:
        texts = outline.texts
        self.count = count = len(texts)
        self.names = Grams.of(outline.names + outline.box_names)
        self.words = Grams.of([text[:_OPENING] for text in texts])
        self.headline = headline
        kinds, description = about.kinds, about.say("description", "og:description")
        # How much of each block's wording the page's title has too, and how much its description has.
        claimed = np.zeros((1 << BITS, 2), np.float32)
        for column, claim in enumerate((about.title, f"{description} {about.fact('description')}")):
            claimed[Grams.of([claim[:2000]]).hashes, column] = 1
        self.echo = (self.words.score(claimed) * self.words.scale[self.words.which, None]).T
        self.kinds = [kind in kinds for kind in _KINDS]
        opening = description[:40] if len(description) > 20 else "\0"
        self.described = next((n for n, text in enumerate(texts) if opening in text), None)
        self.tags = np.array([_TAGS.get(tag, 0) for tag in outline.tags])
        self.rank = np.where(self.tags >= _TAGS["h1"], self.tags - _TAGS["h1"] + 1, 0)  # of a heading
        counts = np.fromiter(chain.from_iterable(outline.counts), np.int32, count * (ELEMENTS + 1))
        self.counts = counts.reshape(count, -1).T

        self.lengths = np.fromiter(map(len, texts), np.intp, count)
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
        classes = _character_classes().take(codes, mode="clip")
        ends = self.lengths.cumsum()
        self.first, self.last = classes[ends - self.lengths], classes[ends - 1]
        cells = np.arange(0, count * 10, 10).repeat(self.lengths) + classes
        self.characters = np.bincount(cells, minlength=count * 10).reshape(count, 10).T
        # A Chinese, Japanese or Korean character says about as much as two or three letters.
        self.size = self.lengths + 1.5 * self.characters[_WIDE]
        self.linked = np.minimum(self.counts[LINK_LENGTH] / self.lengths, 1)

        boxes = outline.boxes
        self.starts, self.ends = np.fromiter(chain.from_iterable(boxes), np.intp).reshape(-1, 2).T
        owner = np.full(count, len(boxes) - 1)
        self.parent = np.empty(len(boxes), np.intp)
        for number in reversed(range(len(boxes))):
            start, end = boxes[number]
            self.parent[number] = owner[start]
            owner[start:end] = number
        self.around = np.empty((LEVELS, count), np.intp)
        for level in range(LEVELS):
            self.around[level] = owner
            owner = self.parent[owner]
        # Blocks that are named alike, in boxes named alike, come from one template: posts, cards, menu items.
        which = self.names.which
        self.template = np.unique(
            which[:count] * len(which) + which[count:][self.around[0]], return_inverse=True
        )[1]

    def in_boxes(self, values: Doubles) -> Doubles:
        """For each box, the sum over its blocks. `values` may have several rows."""
        running = _running(values)
        sums: Doubles = running[..., self.ends] - running[..., self.starts]
        return sums

    def down_path(self, values: Doubles | Floats) -> Doubles:
        """For each block, the sum over the boxes around it."""
        edges = self.count + 1
        steps = np.bincount(self.starts, values, edges) - np.bincount(self.ends, values, edges)
        return steps[:-1].cumsum(dtype=np.float64)

    def nearby(self, values: Doubles, reach: int) -> tuple[Doubles, Doubles]:
        """The sums over the `reach` blocks before each block, and over those after it."""
        running, at = _running(values), np.arange(self.count)
        before = running[..., :-1] - running.take(at - reach, axis=-1, mode="clip")
        return before, running.take(at + reach + 1, axis=-1, mode="clip") - running[..., 1:]

    def beside(self, values: Doubles, step: int) -> Doubles:
        return values.take(np.arange(step, self.count + step), axis=-1, mode="clip")

    def last_heading(self) -> Indices:
        return np.maximum.accumulate(np.where(self.rank > 0, np.arange(self.count), 0))


def _running(values: Doubles) -> Doubles:
    running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=running[..., 1:])
    return running
