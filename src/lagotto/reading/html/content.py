"""A page's main content: which blocks it is, and the tree cut down to them."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, compress
from typing import TYPE_CHECKING

from turbohtml import Element, Node

from lagotto.reading.html.metadata import Metadata
from lagotto.reading.html.outline import FURNITURE, HEADINGS, Outline, Within
from lagotto.types import ExtractDepth

if TYPE_CHECKING:
    from lagotto.reading.html.model import Model

_FIGURE, _IN_MAIN = int(Within.FIGURE), int(Within.ARTICLE | Within.MAIN)


class Content:
    def __init__(
        self,
        outline: Outline,
        headline: int | None,
        about: Metadata,
        depth: ExtractDepth,
        model: "Model | None",
        *,
        judge: bool,
    ) -> None:
        self._outline = outline
        if len(outline.texts) < 2 or not judge:
            keep = [not counts[0] & FURNITURE for counts in outline.counts]
            if all(tag in HEADINGS for tag in compress(outline.tags, keep)):  # a table of contents, say
                keep = [True] * len(keep)
        else:
            # Imported here because NumPy doubles a worker's start-up time.
            from lagotto.reading.html.choice import choose

            keep = choose(outline, headline, about, depth, model)
        self.keep = keep
        self._before = [0, *accumulate(keep)]

    @property
    def length(self) -> int:
        return sum(len(text) for text, kept in zip(self._outline.texts, self.keep, strict=True) if kept)

    def pictures(self) -> Iterator[Element]:
        """The images among the kept blocks, in order."""
        outline = self._outline
        places = [(2 * at, nodes) for at, within, nodes in outline.gaps if self._is_among(at, within)]
        for at, counts in enumerate(outline.counts):
            if counts[7] and (self.keep[at] or (counts[0] & _FIGURE and self._is_among(at, counts[0]))):
                places.append((2 * at + 1, outline.nodes[at]))
        for _, nodes in sorted(places, key=lambda place: place[0]):
            for node in nodes:
                if type(node) is Element:
                    yield from node.iter_elements("img", include_self=True)

    def prune(self) -> None:
        outline, before = self._outline, self._before
        gone = [False] * len(self.keep)
        # The boxes come outermost first this way round, so each is cut off whole.
        for (start, end), element in zip(
            reversed(outline.boxes), reversed(outline.box_elements), strict=True
        ):
            if before[start] == before[end] and not gone[start]:
                gone[start:end] = [True] * (end - start)
                _drop((element,))
        for nodes, kept, dropped in zip(outline.nodes, self.keep, gone, strict=True):
            if not (kept or dropped):
                _drop(nodes)
        for at, within, nodes in outline.gaps:
            if not self._is_among(at, within):
                _drop(nodes)

    def _is_among(self, at: int, within: int) -> bool:
        """Whether what stands before block `at` is in the content. A caption may lie between it and the text."""
        before, count = self._before, len(self.keep)
        if within & FURNITURE or (count and before[min(at + 2, count)] == before[max(at - 2, 0)]):
            return False
        return 0 < before[at] < before[-1] or bool(within & _IN_MAIN) or before[-1] == count


def _drop(nodes: Iterable[Node]) -> None:
    for node in nodes:
        if type(node) is Element and node.tag in ("td", "th"):
            node.clear()  # the cells after it keep their columns
        else:
            node.extract()
