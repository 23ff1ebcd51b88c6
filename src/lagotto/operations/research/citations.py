"""Citations. A draft cites by number; only numbers and links of sources that were read survive."""

import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any
from urllib.parse import quote

from lagotto import urls
from lagotto.llm import prompts
from lagotto.markdown import CODE, LABEL, TARGET
from lagotto.operations.research.state import SourcedPassage
from lagotto.operations.research.types import CitationFormat, ReportSource, ResearchReport

_NUMBERS = r"(?:sources? ?)?[1-9]\d{0,2}(?: ?[,;–-] ?(?:source )?[1-9]\d{0,2}){0,20}"
_MARK = rf" ?(?:\[\^?(?P<numbers>{_NUMBERS})\]|【(?P<wide>{_NUMBERS})】)"
_URL = r"(?:https?://|www\.)(?:[^\s<>()\[\]`\"]|\([^\s<>()]{0,200}\))+(?<![.,;:!?*'])"
# Citations in code are not checked, so this is strict: a fence begins a line and is closed on a line of its
# own, and a span's backticks are single and unescaped.
_CODE = rf"(?:^|(?!```))(?<![`\\])(?:{CODE})(?(fence)(?<=\n```)$|(?!`))"
_TOKEN = re.compile(
    rf"(?P<code>{_CODE})|{_MARK}(?:{TARGET})?"
    rf"|(?P<image>!)?\[(?P<label>{LABEL})\](?P<target>{TARGET})"
    rf"|<?(?P<url>{_URL})>?",
    re.IGNORECASE | re.MULTILINE,
)
_OWN_LIST = re.compile(
    r"^[#* ]{0,9}(?:sources|references|works cited|bibliography|citations)[:* ]{0,9}$",
    re.IGNORECASE | re.MULTILINE,
)
_DEFINITION = re.compile(r"^ {0,3}\[[^\]\n]{1,200}\]: .*\n?", re.MULTILINE)
_FOOTNOTE = re.compile(rf"(?P<code>{_CODE})|(?<![\w\\])\\?\[\^?[1-9]\d{{0,2}}\\?\]", re.MULTILINE)
# Where a space keeps a tag, a link or an address from being one.
_MARKUP_BOUNDARY = r"(?<=<)(?=[^\s\d=])|(?<=\])(?=\()|(?<=:/)(?=/)|(?<=\bwww)(?=\.)"
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;=~"
_HEADINGS = {"numbered": "Sources", "mla": "Works Cited", "apa": "References", "chicago": "References"}


def without_footnotes(passage: str) -> str:
    """A page's own `[12]` would pass for one of our citations."""
    return _FOOTNOTE.sub(lambda match: match["code"] or "", passage).strip()


def literal(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    escaped = re.sub(r"[\\`*\[\]<]|(?<!\w)_|^[#>+~-]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^\d+(?=[.)] )", r"\g<0>\\", escaped)


def excerpts_of(
    passages: Sequence[SourcedPassage], tokens: int
) -> tuple[list[prompts.Excerpt], list[ReportSource]]:
    """The passages that fit a prompt, and their sources: number 1 comes first."""
    sources = list(dict.fromkeys(passage.source for passage in passages))
    excerpts = (
        prompts.Excerpt(sources.index(each.source), each.source.title, each.text) for each in passages
    )
    fitted = prompts.fit(excerpts, tokens)
    shown = list(dict.fromkeys(excerpt.source for excerpt in fitted))
    numbered = [prompts.Excerpt(shown.index(each.source) + 1, each.title, each.text) for each in fitted]
    return numbered, [sources[index] for index in shown]


class Citations:
    """Numbers sources in the order in which they are first cited, and writes them in one style."""

    def __init__(self, sources: Sequence[ReportSource], style: CitationFormat) -> None:
        self._sources = sources
        self._style = style
        self._years = _years(sources)
        self.cited: list[ReportSource] = []

    def mark(self, source: ReportSource) -> str:
        if source not in self.cited:
            self.cited.append(source)
        site, year = _site(source), self._years[source]
        return {
            "numbered": f"[{self.cited.index(source) + 1}]",
            "mla": f"(“{literal(' '.join(source.title.split()[:6]))}”)",
            "apa": f"({site}, {year})",
            "chicago": f"({site} {year})",
        }[self._style]

    def checked(self, draft: str, evidence: str) -> str:
        """A model's draft with no citation, link, image or markup of its own making."""

        def rewrite(match: re.Match[str]) -> str:
            if match["code"]:
                return match["code"]
            if numbers := match["numbers"] or match["wide"]:
                marks = [
                    self.mark(self._sources[n - 1]) for n in _numbers(numbers) if n <= len(self._sources)
                ]
                return "".join(f" {mark}" for mark in marks)
            if match["image"]:
                return ""
            url = match["url"] or match["target"][1:-1].strip().partition(" ")[0].strip("<>")
            label = _TOKEN.sub(rewrite, match["label"] or "")
            if source := self._source_at(url):
                return f"{label} {self.mark(source)}".lstrip()
            # An address that a source states is a fact of the report. It is shown, and not linked.
            return f"`{url}`" if match["url"] and url in evidence else label

        draft = _DEFINITION.sub("", _without_own_list(draft))
        return _without_markup(_TOKEN.sub(rewrite, draft).strip())

    def report(self, body: str) -> ResearchReport:
        entries = [self._entry(source) for source in self.cited]
        listed = "\n\n".join(entries if self._style == "numbered" else sorted(entries, key=str.casefold))
        return ResearchReport(f"{body}\n\n## {_HEADINGS[self._style]}\n\n{listed}\n", self.cited)

    def _entry(self, source: ReportSource) -> str:
        title, site, year = literal(source.title), _site(source), self._years[source]
        address = "" if source.is_attachment else f"<{quote(source.url, safe=_URL_PUNCTUATION)}>"
        return {
            "numbered": f"[{self.cited.index(source) + 1}] {title}. {address}",
            "mla": f"“{title}.” *{site}*{f', {source.year}' if source.year else ''}. {address}",
            "apa": f"{site}. ({year}). *{title}*. {address}",
            "chicago": f"{site}. {year.rstrip('.')}. “{title}.” {address}",
        }[self._style].rstrip()

    def _source_at(self, url: str) -> ReportSource | None:
        known = urls.resolve("https://invalid/", url if "//" in url else f"//{url}")
        identity = urls.identity(known) if known else None
        return next((source for source in self._sources if source.identity == identity), None)


def without_unknown_marks(value: Any, sources: int) -> Any:
    """A structured report whose strings cite no number beyond its sources."""
    if isinstance(value, dict):
        return {key: without_unknown_marks(item, sources) for key, item in value.items()}
    if isinstance(value, list):
        return [without_unknown_marks(item, sources) for item in value]
    if not isinstance(value, str):
        return value

    def rewrite(match: re.Match[str]) -> str:
        numbers = _numbers(match["numbers"] or match["wide"])
        known = [number for number in numbers if number <= sources]
        return match[0] if known == numbers else "".join(f" [{number}]" for number in known)

    return re.sub(rf"(?i)(?:(?<!\w)|(?= )){_MARK}", rewrite, value)  # `argv[9]` is data


def _without_markup(markdown: str) -> str:
    """Markdown that renders no link, image or HTML. Code is spared, unless a parser says it is none."""
    from markdown_it import MarkdownIt

    spared = re.sub(rf"(?im)({_CODE})|{_MARKUP_BOUNDARY}", lambda match: match[1] or " ", markdown)
    found: dict[str, Any] = {}
    blocks = MarkdownIt().parse(spared, found)
    kinds = {token.type for block in blocks for token in [block, *(block.children or [])]}
    active = kinds & {"link_open", "image", "html_inline", "html_block"} or found.get("references")
    return re.sub(rf"(?i){_MARKUP_BOUNDARY}|(?<=<)(?=\S)|(?<=\])(?=:)", " ", spared) if active else spared


def _numbers(text: str) -> list[int]:
    spans = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", text)
    return list(dict.fromkeys(n for first, last in spans for n in range(int(first), int(last or first) + 1)))


def _without_own_list(draft: str) -> str:
    """Models add a list of sources even when told not to. It goes, up to the next heading."""
    if not (heading := _OWN_LIST.search(draft)):
        return draft
    _, mark, rest = draft[heading.end() :].partition("\n#")
    return draft[: heading.start()] + mark + rest


def _site(source: ReportSource) -> str:
    return literal(source.title if source.is_attachment else urls.split(source.url).site)


def _years(sources: Sequence[ReportSource]) -> dict[ReportSource, str]:
    """Author-date styles tell one site's works of one year apart by a letter."""
    totals = Counter((_site(source), source.year) for source in sources)
    seen: Counter[tuple[str, str | None]] = Counter()
    years = {}
    for source in sources:
        key = _site(source), source.year
        repeats, place = divmod(seen[key], len(ascii_lowercase))
        letter = ascii_lowercase[place] * (repeats + 1) if totals[key] > 1 else ""
        years[source] = f"{source.year}{letter}" if source.year else f"n.d.{letter and '-'}{letter}"
        seen[key] += 1
    return years
