"""What a page says stays text. `visitor` itself fails a test in which anything runs or loads."""

import pytest

from tests.support.searxng import hit
from tests.support.site import Site

pytestmark = pytest.mark.slow

ACTIVE = "main :is(script, img, iframe, object, embed, svg, style, link, meta, base, form, video, [onerror])"


@pytest.fixture
def beacon():
    """A site that only the hostile content names."""
    with Site() as beacon:
        yield beacon
        assert beacon.requests == []


@pytest.fixture
def markup(beacon):
    url = beacon.url("/seen")
    return (
        f"<script>alert(1)</script><img src={url} onerror=alert(2)><iframe src={url}></iframe>"
        f"<link rel=stylesheet href={url}><meta http-equiv=refresh content='0;{url}'><svg onload=alert(3)>"
    )


@pytest.fixture
def hostile(site, beacon, markup):
    text = f"""# Truffle {markup}

Truffle {markup} ![pixel]({beacon.url("/pixel.png")}) ![data](data:image/png;base64,AAAA)
[one](javascript:alert(4)) [two](JaVa&#83;cript:alert(5)) [three](data:text/html,x) [four](/metrics)
<javascript:alert(6)> [five](//127.0.0.1:{beacon.port}/) [six](blob:x) [fine](https://example.com/"onclick="alert(7))

```"><img src={beacon.url("/fence")}>
</pre>{markup}
```

| {markup} |
|---|
| [seven](vbscript:x) |
"""
    return site.add("/hostile.md", text, content_type="text/markdown")


def assert_inert(visitor):
    page = visitor.page
    assert "<script>alert(1)</script>" in visitor.texts("main")[0]
    assert not page.locator(ACTIVE).count()
    for href, rel in page.locator("main a").evaluate_all(
        "all => all.map(a => [a.getAttribute('href'), a.rel])"
    ):
        assert href.startswith(("http://", "https://")) and rel == "noreferrer"


def test_an_extracted_page_is_inert(visitor, server, hostile, markup):
    visitor.open(server, "extract")
    visitor.run(f"{hostile}\njavascript:{markup}")
    assert visitor.texts(".prose a") == ["pixel", "fine"]
    assert_inert(visitor)
    visitor.choose("View", "JSON")
    assert_inert(visitor)


def test_results_with_their_titles_images_and_icons_are_inert(
    visitor, server, searxng, site, beacon, hostile, markup
):
    head = f'<link rel="icon" href="{beacon.url("/icon.png")}">'
    escaped = markup.replace("<", "&lt;")
    picture = f'<img src="{beacon.url("/photo.jpg")}" alt="{escaped}" width="600" height="400">'
    page = site.add(
        "/page", f"<title>{escaped}</title>{head}<article><p>Truffle {escaped}</p>{picture}</article>"
    )
    searxng.hits = [hit(url, escaped, escaped, img_src=beacon.url("/hit.jpg")) for url in (hostile, page)]
    visitor.open(server)
    visitor.unfold()
    for label in ("Include images", "Include image descriptions", "Include favicon"):
        visitor.page.get_by_label(label, exact=True).check()
    visitor.choose("Include raw content", "markdown")
    visitor.choose("Include answer", "basic")
    assert visitor.run(f"truffle {markup}") == "2 results"
    visitor.page.locator("main details").evaluate_all("all => all.forEach(fold => fold.open = true)")
    visitor.page.locator(".panes").nth(1).wait_for()
    assert visitor.texts(".images a")
    assert_inert(visitor)


def test_research_steps_and_reports_are_inert(visitor, server, searxng, hostile, markup):
    searxng.hits = [hit(hostile, markup)]
    visitor.open(server, "research")
    assert visitor.run("truffle <script>alert(1)</script>") == "A report from 1 source"
    visitor.unfold("Sources")
    assert visitor.texts(".sources a")
    assert_inert(visitor)


def test_deep_nesting_and_huge_tables_do_not_break_the_page(visitor, server, site):
    nested = "*a **b " * 2000 + "core" + "** c*" * 2000
    table = "|a" * 250 + "\n" + "|-" * 250 + "\n" + "b\n" * 250 + "\n"
    visitor.open(server, "extract")
    visitor.run(site.add("/nested.md", nested, content_type="text/markdown"))
    assert "core" in visitor.text(".prose")
    visitor.run(site.add("/tables.md", table * 3, content_type="text/markdown"))
    assert visitor.text(".prose.plain").startswith("|a|a")


def test_the_browser_itself_refuses_markup_and_loads(visitor, server, beacon, markup):
    """The second line of defence, should a view ever be written carelessly."""
    visitor.open(server)
    careless = """async ([markup, url]) => {
        const outcomes = [];
        try { document.body.innerHTML = markup; } catch (error) { outcomes.push(error.name); }
        const image = Object.assign(new Image(), { src: url });
        await image.decode().catch(() => outcomes.push("no image"));
        await fetch(url, { mode: "no-cors" }).catch(() => outcomes.push("no fetch"));
        return outcomes;
    }"""
    assert visitor.page.evaluate(careless, [markup, beacon.url()]) == ["TypeError", "no image", "no fetch"]
    assert visitor.faults
    visitor.reset()
