"""A page's main content: which blocks it is, and the tree cut down to them."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, compress

from turbohtml import Element, Node

from lagotto.reading.html.choice import choose
from lagotto.reading.html.headline import choose_title, find_headline
from lagotto.reading.html.metadata import PageMetadata
from lagotto.reading.html.model import BlockClassifier
from lagotto.reading.html.outline import BLOCK_TAGS, BOILERPLATE, HEADINGS, IMAGES, WITHIN, Outline, Within
from lagotto.types import ReadOptions

# With no classes and no layout table, a page has no boilerplate but what its tags declare.
_STYLED_MARKUP = "div[class], div[id], ul[class], p[class], td[width], td td"
_MOST_BLOCKS = 50_000  # any more is a dump of data, in which boilerplate is not worth the memory to find
_FIGURE, _IN_MAIN = int(Within.FIGURE), int(Within.ARTICLE | Within.MAIN)
_SEPARATORS = BLOCK_TAGS | {"td", "th"}


class MainContent:
    """The blocks of a page that are kept, with the page's title."""

    def __init__(
        self, body: Element, metadata: PageMetadata, options: ReadOptions, model: BlockClassifier | None
    ) -> None:
        outline = Outline(body)
        if only_menus := _only_headings(outline.tags):
            outline = Outline(body, menus=True)
        headline = find_headline(outline, metadata)
        if not only_menus and 1 < len(outline.texts) <= _MOST_BLOCKS and body.select_one(_STYLED_MARKUP):
            keep = choose(outline, headline, metadata, options.depth, model)
        else:
            keep = [not counts[WITHIN] & BOILERPLATE for counts in outline.counts]
            if _only_headings(compress(outline.tags, keep)):  # a table of contents, say
                keep = [True] * len(keep)
        self.title = choose_title(metadata, "" if headline is None else outline.texts[headline])
        # A Markdown document opens with its title. Plain text could not tell that from a first line.
        if headline is not None and options.format == "markdown":
            keep[headline] |= outline.texts[headline].startswith(self.title)
        self.outline = outline
        self.start = headline if headline is not None else next(compress(range(len(keep)), keep), 0)
        self._keep = keep
        self._before = [0, *accumulate(keep)]
        self._gap_is_outside = [not self._is_among(at, within) for at, within, _ in outline.gaps]

    @property
    def length(self) -> int:
        return sum(map(len, compress(self.outline.texts, self._keep)))

    def pictures(self) -> Iterator[Element]:
        """The images among the kept blocks, in order."""
        outline = self.outline
        places = [
            (2 * at, nodes)
            for (at, _, nodes), is_outside in zip(outline.gaps, self._gap_is_outside, strict=True)
            if not is_outside
        ]
        for at, counts in enumerate(outline.counts):
            if counts[IMAGES] and (
                self._keep[at] or (counts[WITHIN] & _FIGURE and self._is_among(at, counts[WITHIN]))
            ):
                places.append((2 * at + 1, outline.nodes[at]))
        for _, nodes in sorted(places, key=lambda place: place[0]):
            for node in nodes:
                if type(node) is Element:
                    yield from node.iter_elements("img", include_self=True)

    def prune(self) -> None:
        outline, before = self.outline, self._before
        gone = [False] * len(self._keep)
        # The boxes come outermost first this way round, so each is cut off whole.
        for (start, end), element in zip(
            reversed(outline.boxes), reversed(outline.box_elements), strict=True
        ):
            if before[start] == before[end] and not gone[start]:
                gone[start:end] = [True] * (end - start)
                self._drop((element,))
        for nodes, kept, dropped in zip(outline.nodes, self._keep, gone, strict=True):
            if not (kept or dropped):
                self._drop(nodes)
        for _, _, nodes in compress(outline.gaps, self._gap_is_outside):
            self._drop(nodes)

    def _is_among(self, at: int, within: int) -> bool:
        """Whether what stands before block `at` is in the content. A caption may lie next to it."""
        before, count = self._before, len(self._keep)
        if within & BOILERPLATE or (count and before[min(at + 2, count)] == before[max(at - 2, 0)]):
            return False
        return 0 < before[at] < before[-1] or bool(within & _IN_MAIN) or before[-1] == count

    def _drop(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            # An emptied block still parts the text around it, and an emptied cell keeps its column.
            if type(node) is Element and (node.tag in _SEPARATORS or node in self.outline.block_parents):
                node.clear()
            else:
                node.extract()


def _only_headings(tags: Iterable[str]) -> bool:
    return all(tag in HEADINGS for tag in tags)
