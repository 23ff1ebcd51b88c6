"""Code blocks, line for line, without what highlighters add."""

import re
from itertools import islice

from turbohtml import Element, Node, Text

_EXTRAS = (
    "button, .linenos, .lineno, .ln, .lnt, .line-number, .line-numbers-rows, .linenumber, .gutter,"
    " .hljs-ln-numbers, .react-syntax-highlighter-line-number"
)
_LINES = frozenset(("div", "p", "li", "tr"))
_LINE_CLASSES = frozenset(("line", "code-line", "token-line", "cm-line"))
_LANGUAGE = re.compile(r"(?:^|\s)(?:lang(?:uage)?-|highlight-(?:source-)?|brush:\s*|sourceCode\s)([\w+#.-]+)")
_PREFORMATTED = re.compile(r"white-space\s*:\s*pre")
_NAME = re.compile(r"[\w+#.-]+")
_NO_LANGUAGE = frozenset(("default", "none", "text", "plain", "plaintext", "undefined"))


def mark_code(body: Element) -> None:
    """Make a `<pre>` of each code block that only a style sheet sets apart."""
    for element in body.select('code[style*="pre"], div[class*="code"], .cm-content'):
        styled = _PREFORMATTED.search(element.attr("style") or "")
        lines = sum(map(_is_line, islice(element.iter_elements(("div", "span")), 30)))
        is_block = (styled and "\n" in element.text.strip()) or lines > 1
        if (
            is_block
            and not element.closest("pre")
            and next(element.iter_elements(("pre", "p")), None) is None
        ):
            element.tag = "pre"
            if lines > 1 and not styled:  # white space between the lines is only the page's own indentation
                for line in filter(_is_line, list(element.iter_elements(("div", "span")))):
                    for beside in (line.previous_sibling, line.next_sibling):
                        if isinstance(beside, Text) and beside.data.isspace():
                            beside.extract()


def _is_line(element: Element) -> bool:
    return not _LINE_CLASSES.isdisjoint((element.attr("class") or "").split())


def code_of(pre: Element) -> str:
    for extra in pre.select(_EXTRAS):
        if extra.tag == "button" or extra.text.strip().replace("\n", "").replace(" ", "").isdigit():
            extra.extract()
    text = pre.text
    if next(pre.iter_elements(("br", *_LINES)), None) or "\n" not in text.strip():
        parts: list[str] = []
        _gather(pre, parts)
        text = "".join(parts)
    lines = text.replace("\xa0", " ").rstrip().split("\n")
    return "\n".join(lines[next((n for n, line in enumerate(lines) if line.strip()), 0) :])


def _gather(node: Node, parts: list[str]) -> None:
    """The text of code whose lines are elements."""
    after_line = False
    for child in node:
        if isinstance(child, Text):
            # A line that is an element has ended already, whether or not a newline follows it.
            if data := child.data.removeprefix("\n") if after_line else child.data:
                parts.append(data)
            after_line = False
        elif isinstance(child, Element):
            if child.tag == "br":
                parts.append("\n")
                continue
            after_line = child.tag in _LINES or _is_line(child)
            if after_line and parts and not parts[-1].endswith("\n"):
                parts.append("\n")
            before = len(parts)
            _gather(child, parts)
            if after_line and (len(parts) == before or not parts[-1].endswith("\n")):
                parts.append("\n")


def language_of(pre: Element) -> str:
    for element in (*islice(pre.iter_elements("code"), 1), pre, *islice(pre.ancestors, 2)):
        if isinstance(element, Element):
            named = _LANGUAGE.search(element.attr("class") or "")
            name = element.attr("data-language") or element.attr("data-lang") or (named and named[1])
            if name and _NAME.fullmatch(name):
                return "" if name.lower() in _NO_LANGUAGE else name.lower()
    return ""


def is_gutter(cell: Element) -> bool:
    """Whether a table cell only numbers the lines of the code beside it."""
    if next(cell.iter_elements(("pre", "div")), None) is None:
        return False
    numbers = " ".join(cell.strings).split()
    beside = next((node for node in cell.next_siblings if isinstance(node, Element)), None)
    if not (numbers and all(map(str.isdigit, numbers)) and beside):
        return False
    return next(beside.iter_elements("pre"), None) is not None


def ticks_around(code: str, least: int) -> str:
    """Enough backticks that none in `code` can close them."""
    return "`" * (max(least, 1 + max(map(len, re.findall("`+", code)))) if "`" in code else least)
