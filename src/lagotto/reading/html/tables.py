"""Tables of data as rectangles, and how to tell them from tables that only lay out a page."""

from collections.abc import Callable

from turbohtml import Element

_WIDEST_SPAN = 50
_LONGEST_CELL = 1000
_LONGEST_COPY = 80  # a longer cell stands once, in the first place that it spans


def is_data(table: Element) -> bool:
    if table.attr("role") in ("presentation", "none"):
        return False
    if next(table.iter_elements(("table", "pre", "h1")), None):
        return False
    if all(len(_cells(row)) < 2 for row in table.iter_elements("tr")):
        return False
    if next(table.iter_elements("th"), None):
        return True
    return all(len(cell.text) < _LONGEST_CELL for cell in table.iter_elements("td"))


def grid(table: Element, write: Callable[[Element], str]) -> list[list[str]]:
    """The rows that hold something. A cell repeats down the rows that it spans, so each reads alone."""
    rows: list[list[str]] = []
    hanging: dict[int, tuple[str, int]] = {}  # by column: a cell from above, and the last row that it covers
    for number, element in enumerate(table.iter_elements("tr")):
        row: list[str] = []
        for cell in _cells(element):
            while (above := hanging.get(len(row))) and above[1] >= number:
                row.append(above[0])
            text = write(cell)
            copy = text if len(text) <= _LONGEST_COPY else ""
            down = _span(cell, "rowspan", 65534)
            across = _span(cell, "colspan", _WIDEST_SPAN if len(row) < _WIDEST_SPAN else 1)
            for place in [text] + [""] * (across - 1):
                if down > 1 and len(row) < _WIDEST_SPAN:
                    hanging[len(row)] = (place and copy, number + down - 1)
                row.append(place)
        for column in sorted(hanging):
            if hanging[column][1] < number:
                del hanging[column]
            elif column >= len(row):
                row += [""] * (column - len(row)) + [hanging[column][0]]
        if any(row):
            rows.append(row)
    used = sorted({column for row in rows for column, text in enumerate(row) if text})
    # Padding every row out to one freak row would cost the square of the page's size.
    padded = len(used) * len(rows) <= _WIDEST_SPAN * sum(map(len, rows))
    if not padded:
        return [rows[0] + [""] * (used[-1] + 1 - len(rows[0])), *rows[1:]]
    return [[row[column] if column < len(row) else "" for column in used] for row in rows]


def _cells(row: Element) -> list[Element]:
    return [cell for cell in row if type(cell) is Element and cell.tag in ("td", "th")]


def _span(cell: Element, name: str, most: int) -> int:
    value = (cell.attr(name) or "").strip()
    return max(1, min(int(value[:9]), most)) if value.isdecimal() else 1
