"""An outline as arrays of numbers. Nothing here counts words, since many scripts do not mark them."""

import unicodedata
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagotto.reading.html.metadata import PageMetadata
from lagotto.reading.html.ngrams import Floats, HashedNgrams
from lagotto.reading.html.outline import ELEMENTS, HEADINGS, LINK_LENGTH, WITHIN, Outline, Within

Doubles = NDArray[np.float64]

LEVELS = 4  # how many boxes around a block are described one by one
TAGS = {tag: n for n, tag in enumerate(("", "div", "li", "dt", "dd", "tr", "pre", "p", *HEADINGS), 1)}
_KINDS = ("article", "posting", "product", "website", "faq", "discussion", "itemlist")
_OPENING = 100  # characters of a block whose wording is scored
LOWER, UPPER, WIDE, DIGIT, SPACE, STOP, COMMA, COLON, MONEY, OTHER = _CLASSES = range(10)


@cache
def _character_classes() -> NDArray[np.uint8]:
    """Each character's class. The model was trained on these very ranges, so they are its own."""
    classes = np.full(0x10000, LOWER, np.uint8)
    by_category = {"Lu": UPPER, "Nd": DIGIT, "Zs": SPACE, "Sc": MONEY}
    for code in chain(range(0x600), range(0x2000, 0x2100)):
        category = unicodedata.category(chr(code))
        classes[code] = by_category.get(category, LOWER if category[0] in "LM" else OTHER)
    classes[0x2100:0x3040] = classes[0xE000:] = OTHER
    classes[0x3040:0xD7B0] = WIDE
    for kind, marks in ((STOP, ".!?。！？．؟۔।։።"), (COMMA, ",;，、；،"), (COLON, ":：")):
        classes[[ord(mark) for mark in marks]] = kind
    return classes


class Layout:
    """A page's blocks and boxes as arrays. It holds no part of the tree, so training can keep many."""

    def __init__(self, outline: Outline, headline: int | None, metadata: PageMetadata) -> None:
        self.count = count = len(outline.texts)
        self.positions = np.arange(count)
        self.headline = headline
        self.names = HashedNgrams.of(outline.names + outline.box_names)
        self.words = HashedNgrams.of([text[:_OPENING] for text in outline.texts])
        self.tags = np.array([TAGS.get(tag, 0) for tag in outline.tags], np.intp)
        self.rank = np.maximum(self.tags - TAGS["h1"] + 1, 0)  # of a heading
        self.last_heading = np.maximum.accumulate(self.positions * (self.rank > 0))
        counts = np.fromiter(chain.from_iterable(outline.counts), np.int32, count * (ELEMENTS + 1))
        self.counts = counts.reshape(count, -1).T
        self.within = self.counts[WITHIN].copy()  # contiguous, as it is read often
        self._measure(outline.texts)
        self._nest(outline.boxes)
        self._compare(outline.texts, metadata)

    def _measure(self, texts: list[str]) -> None:
        self.lengths = np.fromiter(map(len, texts), np.intp, self.count)
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
        classes = _character_classes().take(codes, mode="clip")
        ends = self.lengths.cumsum()
        self.first, self.last = classes[ends - self.lengths], classes[ends - 1]
        cells = np.arange(0, self.count * len(_CLASSES), len(_CLASSES)).repeat(self.lengths)
        cells += classes
        self.characters = np.bincount(cells, minlength=self.count * len(_CLASSES)).reshape(self.count, -1).T
        # A Chinese, Japanese or Korean character says about as much as two or three letters.
        self.size = self.lengths + 1.5 * self.characters[WIDE]
        self.total_size = self.size.sum()
        self.linked = np.minimum(self.counts[LINK_LENGTH] / self.lengths, 1)

    def _nest(self, boxes: list[tuple[int, int]]) -> None:
        edges = np.fromiter(chain.from_iterable(boxes), np.intp, 2 * len(boxes))
        self.starts, self.ends = edges.reshape(-1, 2).T.copy()  # contiguous, or each use would copy them
        owners, parents = [len(boxes) - 1] * self.count, [0] * len(boxes)
        for number in reversed(range(len(boxes))):
            start, end = boxes[number]
            parents[number] = owners[start]
            owners[start:end] = [number] * (end - start)
        owner, self.parent = np.array(owners, np.intp), np.array(parents, np.intp)
        # Blocks named alike, in boxes named alike, come from one template: posts, cards, menu items.
        names = self.names.which
        pairs = names[: self.count] * len(names) + names[self.count + owner]
        self.template = np.sort(pairs).searchsorted(pairs)  # a small number for each distinct pair
        self.around = np.empty((LEVELS, self.count), np.intp)  # each block's boxes, from the inside out
        for level in range(LEVELS):
            self.around[level] = owner
            owner = self.parent[owner]

    def _compare(self, texts: list[str], metadata: PageMetadata) -> None:
        """How the blocks bear out what the page says about itself."""
        kinds, description = metadata.kinds, metadata.meta_value("description", "og:description")
        self.kinds = [kind in kinds for kind in _KINDS]
        opening = description[:40] if len(description) > 20 else "\0"
        self.described = next((n for n, text in enumerate(texts) if opening in text), None)
        claims = (metadata.title, f"{description} {metadata.json_ld_value('description')}")
        self.metadata_overlap = np.array([self.words.share_with(claim[:2000]) for claim in claims])

    def lies_in(self, place: Within) -> NDArray[np.bool_]:
        return np.asarray(self.within & int(place), np.bool_)

    def in_boxes(self, values: Doubles) -> Doubles:
        """For each box, the sum over its blocks. `values` may have several rows."""
        running = _running(values)
        sums: Doubles = running.take(self.ends, axis=-1) - running.take(self.starts, axis=-1)
        return sums

    def down_path(self, values: Doubles | Floats) -> Doubles:
        """For each block, the sum over the boxes around it."""
        edges = self.count + 1
        steps = np.bincount(self.starts, values, edges) - np.bincount(self.ends, values, edges)
        return steps[:-1].cumsum(dtype=np.float64)

    def nearby(self, values: Doubles, reach: int) -> tuple[Doubles, Doubles]:
        """The sums over the `reach` blocks before each block, and over those after it."""
        running, at = _running(values), self.positions
        before = running[..., :-1] - running.take(at - reach, axis=-1, mode="clip")
        return before, running.take(at + reach + 1, axis=-1, mode="clip") - running[..., 1:]

    def beside(self, values: NDArray[Any], step: int) -> NDArray[Any]:
        return values.take(self.positions + step, axis=-1, mode="clip")


def _running(values: Doubles) -> Doubles:
    running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=running[..., 1:])
    return running
