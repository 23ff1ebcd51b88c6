"""Draw the JSON of `bench.compare`, `bench.live` or `bench.doors` as an SVG.

python -m bench.chart results.json docs/benchmarks.svg
"""

import argparse
import json
import math
from html import escape
from pathlib import Path

from bench.report import describe, number

WIDTH, MARGIN, GUTTER = 860, 28, 44
PANEL = (WIDTH - 2 * MARGIN - GUTTER) // 2
HEADING, ROW, BAR, SPACE = 38, 22, 14, 20
_LETTER = 7.5  # a generous width for one letter

# It paints its own background, since a page's theme need not be the one that the browser reports.
_STYLE = """
svg { --paper: #fff; --edge: #d1d9e0; --ink: #1f2328; --soft: #59636e; --first: #0b7a62; --other: #a3adb8 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --edge: #3d444d; --ink: #f0f6fc; --soft: #a0a8b2; --first: #3ca; --other: #66707c }
}
text { font: 13px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--ink) }
.paper { fill: var(--paper); stroke: var(--edge) }
.title { font-size: 14px; font-weight: 600 }
.soft { font-size: 12px; fill: var(--soft) }
.first { fill: var(--first) }
.other { fill: var(--other) }
"""


def draw(report, only=()):
    """One panel for each figure that is better one way, with bars from zero. The first column stands out."""
    columns = report["columns"]
    figures = [figure for figure in report["figures"] if figure["better"]]
    if only:
        figures = [figure for text in only for figure in figures if text.lower() in figure["label"].lower()]
    if not figures:
        raise ValueError("there is no figure to draw")
    step = HEADING + ROW * len(columns) + SPACE
    height = MARGIN + math.ceil(len(figures) / 2) * step + MARGIN
    summary = "; ".join(
        f"{f['label']}: " + ", ".join(f"{name} {_amount(f, name)}" for name in columns) for f in figures
    )
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img"',
        f' width="{WIDTH}" height="{height}">',
        f"<title>{escape(' and '.join(columns))}</title><desc>{escape(summary)}</desc>",
        f"<style>{_STYLE}</style>",
        f'<rect class="paper" x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="8"/>',
    ]
    for index, figure in enumerate(figures):
        x, y = MARGIN + index % 2 * (PANEL + GUTTER), MARGIN + index // 2 * step
        lines += [f'<g transform="translate({x} {y})">', *_panel(figure, columns), "</g>"]
    footer = f"{describe(report['hardware'])}; {report['date']}"
    return "\n".join([*lines, _text(MARGIN, height - 18, footer, "soft"), "</svg>\n"])


def _panel(figure, columns):
    yield _text(0, 12, figure["label"], "title")
    yield _text(0, 29, f"{figure['better']} is better", "soft")
    left = _LETTER * max(map(len, columns)) + 8
    room = PANEL - left - 110  # the rest is for the longest bar's number
    full = 100 if figure["unit"] == "%" else max(figure["values"].values()) or 1
    for index, name in enumerate(columns):
        top, length = HEADING + index * ROW, room * figure["values"].get(name, 0) / full
        kind = "other" if index else "first"
        yield _text(0, top + 11.5, name)
        yield f'<rect class="{kind}" x="{left}" y="{top}" width="{length:.1f}" height="{BAR}" rx="2"/>'
        yield _text(left + length + 6, top + 11.5, _amount(figure, name))


def _amount(figure, name):
    value, unit = figure["values"].get(name), figure["unit"]
    return number(value) + ("" if value is None else unit if unit == "%" else f" {unit}")


def _text(x, y, content, kind="value"):
    return f'<text class="{kind}" x="{x:.1f}" y="{y}">{escape(content)}</text>'


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path)
    parser.add_argument(
        "--only", action="append", default=[], metavar="TEXT", help="labels that hold this; repeatable"
    )
    options = parser.parse_args()
    try:
        chart = draw(json.loads(options.results.read_bytes()), options.only)
        options.chart.write_text(chart, encoding="utf-8")
    except (KeyError, TypeError):
        parser.error(f"{options.results} was not written by a benchmark's --json")
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
