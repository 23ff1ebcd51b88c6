import json
from xml.etree import ElementTree

import pytest

from bench.chart import draw
from bench.report import Figure, Report

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def report(tmp_path):
    report = Report(["ours", "<theirs> & co"], {})
    speed, found = Figure("Speed", "pages/s", "higher"), Figure("Found", "%", "higher")
    report.add("ours", {speed: 1200, found: 50, Figure("Context", "%"): 99})
    report.add("<theirs> & co", {speed: 300})
    report.finish(tmp_path / "report.json")
    return json.loads((tmp_path / "report.json").read_text())


def panels(chart):
    return [
        (
            [text.text for text in panel.iter(f"{SVG}text")],
            [float(bar.get("width")) for bar in panel.iter(f"{SVG}rect")],
        )
        for panel in ElementTree.fromstring(chart).iter(f"{SVG}g")
    ]


def test_bars_start_at_zero_and_shares_are_out_of_a_hundred(report):
    (texts, (full, quarter)), (more_texts, (half, missing)) = panels(draw(report))
    assert texts == ["Speed", "higher is better", "ours", "1,200 pages/s", "<theirs> & co", "300 pages/s"]
    assert (quarter / full, half / full, missing) == pytest.approx((0.25, 0.5, 0), abs=0.01)
    assert more_texts[-1] == "no figure"


def test_only_the_named_figures_are_drawn(report):
    assert [texts[0] for texts, _ in panels(draw(report, ["found"]))] == ["Found"]
    with pytest.raises(ValueError, match="no figure"):
        draw(report, ["context"])
