"""Pages as the text of one tool reply, cut to fit, with the way to the rest."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lagotto.api.tavily.schema.common import FailedResult
from lagotto.server.mcp import budget

NOTES_BYTES = 3000
_CUT_NOTE_BYTES = 130
_LEAST_PAGE_BYTES = 600


class PageText(NamedTuple):
    """One page of a reply."""

    title: str
    url: str
    text: str
    offset: int | None = 0  # where to begin; None for passages, which cannot be read on by offset
    details: str = ""  # more lines for its heading

    @property
    def heading(self) -> str:
        title = " ".join(self.title.split())[:200]
        return f"Title: {title}\nURL: {self.url}{self.details}"


def notes_on(warnings: Iterable[str], failures: Iterable[FailedResult] = ()) -> list[str]:
    notes = [f"Note: {warning[:500]}" for warning in warnings]
    notes += [f"Failed: {failure['url'][:200]}: {failure['error']}" for failure in failures]
    return notes


def listing(lines: Sequence[str], room: int) -> str:
    kept = budget.first_lines(lines, room)
    if len(kept) < len(lines):
        kept.append(f"[{len(lines) - len(kept)} more do not fit in one reply.]")
    return "\n".join(kept)


def compose(opening: list[str], pages: list[PageText], notes: list[str]) -> str:
    """The pages share the room that is left. Those that would get too little are only named."""
    closing = [listing(notes, NOTES_BYTES)] if notes else []
    room = budget.REPLY_BYTES - sum(map(budget.size, opening + closing))
    shown = _pages_that_fit(pages, room)
    if len(shown) < len(pages):
        others = listing([page.url for page in pages[len(shown) :]], room // 4)
        closing.insert(0, f"More pages, to read with the extract tool:\n{others}")
        room -= budget.size(closing[0])
    room -= sum(budget.size(page.heading) + _CUT_NOTE_BYTES for page in shown)
    share = budget.fair_share([page.text[page.offset :] for page in shown], room)
    bodies = [_show(page, share) for page in shown]
    return "\n\n".join([*opening, *bodies, *closing])


def _pages_that_fit(pages: list[PageText], room: int) -> list[PageText]:
    needed = 0
    for count, page in enumerate(pages):
        needed += budget.size(page.heading) + _CUT_NOTE_BYTES + _LEAST_PAGE_BYTES
        if needed >= 0.7 * room:
            return pages[:count]
    return pages


def _show(page: PageText, room: int) -> str:
    start, total = page.offset or 0, len(page.text)
    part = budget.head(page.text[start:], room)
    end = start + len(part)
    if end < total and page.offset is not None:
        advice = f"To go on, extract this URL with offset={end} and the same options."
        part += f"\n[Cut at {end} of {total} characters. {advice}]"
    elif end < total:
        part += "\n[Cut: the rest of the passages do not fit in one reply.]"
    elif start:
        part += f"\n[The page ends here, at {total} characters.]"
    return f"{page.heading}\n\n{part}"
