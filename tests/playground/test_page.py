"""The page as a whole: keys, keyboard, phones, dark mode, and the reference."""

import re

import pytest

from tests.playground.proxy import Proxy
from tests.support.searxng import hit
from tests.support.site import article, prose

pytestmark = pytest.mark.slow


def test_a_key_is_asked_for_checked_kept_for_the_tab_and_never_shown(visitor, serve, site):
    server, page = serve(api_keys="tvly-secret"), visitor.page
    assert server.post("/playground/markdown", texts=["a"]).status_code == 401
    visitor.open(server, "extract")
    page.locator("#key-value:focus").wait_for()
    page.keyboard.type("wrong\n")
    page.get_by_text("does not accept that key").wait_for()
    page.keyboard.type(" tvly-secret \n")
    page.locator("#key").wait_for(state="hidden")

    page.reload()
    assert visitor.run(site.add("/", article("Locked", f"<b>Bold.</b> {prose(1)}"))) == "1 page"
    assert visitor.texts(".prose strong") == ["Bold."]
    assert "$LAGOTTO_API_KEY" in visitor.text(".snippet")
    assert "tvly-secret" not in page.content() + page.url + page.evaluate("JSON.stringify(localStorage)")

    page.get_by_role("button", name="Forget key").click()
    page.get_by_text("This server needs one").wait_for()
    assert visitor.run(site.url("/")) == "Failed"
    assert page.get_by_role("alert").inner_text().startswith("401")

    server.stop()
    assert visitor.run(site.url("/")) == "Failed"
    assert "did not answer" in page.get_by_role("alert").inner_text()


def test_it_works_by_keyboard_alone(visitor, server, searxng, site):
    searxng.hits = [hit(site.add("/", article("Keys")), "Keys", "keyboard words")]
    visitor.open(server)
    keyboard = visitor.page.keyboard
    keyboard.type("keyboard words")
    for key in ("Tab", "Tab", "ArrowLeft", "Control+Enter"):
        keyboard.press(key)
    assert visitor.outcome() == "1 result"
    assert '"search_depth": "fast"' in visitor.text(".snippet")

    for key in (*["Shift+Tab"] * 5, "Enter"):  # past the button, the query, the reference and Research
        keyboard.press(key)
    visitor.page.locator("[name=url]:focus").wait_for()
    assert visitor.text("[aria-current=page]") == "Map"
    visitor.page.go_back()
    assert visitor.texts(".result > header h3") == ["Keys"]


def test_nothing_is_wider_than_a_small_phone(visitor, server, searxng, site):
    wide = f"{'w' * 300}\n\n```\n{'code ' * 90}\n```\n\n{'|cell' * 30}\n{'|-' * 30}\n"
    url = site.add(f"/{'long' * 60}.md", wide, content_type="text/markdown")
    searxng.hits = [hit(url, "t" * 200)]
    visitor.page.set_viewport_size({"width": 320, "height": 640})
    for operation, subject in [("search", "wide code cell"), ("extract", url), ("map", url)]:
        visitor.open(server, operation)
        visitor.unfold()
        assert visitor.fits_the_screen
        assert visitor.run(subject).startswith("1 ")
        visitor.texts(".prose, .tree")
        assert visitor.fits_the_screen
    visitor.visit(f"{server.url}/docs")
    visitor.texts(".endpoint")
    assert visitor.fits_the_screen


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_text_is_legible_in_light_and_in_dark(visitor, server):
    visitor.open(server)
    read = """name => {
        document.body.style.color = `var(--${name})`;
        return getComputedStyle(document.body).color;
    }"""
    for scheme in ("light", "dark"):
        visitor.page.emulate_media(color_scheme=scheme)
        grounds = [luminance(visitor.page.evaluate(read, name)) for name in ("paper", "card", "well")]
        assert all((ground < 0.1) == (scheme == "dark") for ground in grounds)
        for name in ("ink", "faint", "accent", "good", "wary", "bad"):
            text = luminance(visitor.page.evaluate(read, name))
            contrast = min((max(text, ground) + 0.05) / (min(text, ground) + 0.05) for ground in grounds)
            assert contrast >= 4.5, (scheme, name)  # WCAG's AA


def test_the_reference_has_every_endpoint_field_and_error(visitor, server):
    document = server.http.get("/openapi.json").json()
    visitor.visit(f"{server.url}/docs#post-crawl")
    endpoints = [
        f"{method.upper()} {path}" for path, methods in document["paths"].items() for method in methods
    ]
    assert visitor.texts(".endpoint h2") == [*endpoints, "Errors"]
    fields = {
        name for schema in document["components"]["schemas"].values() for name in schema.get("properties", ())
    }
    assert fields | {"401", "429"} <= set(visitor.texts("dt"))
    assert not re.search(r"undefined|\[object", visitor.text("main"))
    assert 0 <= visitor.page.locator("#post-crawl").bounding_box()["y"] < 100


def test_it_works_under_a_path_prefix(visitor, server, site):
    with Proxy(server, "/tools/lagotto") as proxy:
        visitor.open(proxy, "extract")
        assert visitor.run(site.add("/", article("Behind a proxy"))) == "1 page"
        assert f"'{proxy.url}/extract'" in visitor.text(".snippet")
        visitor.page.get_by_role("link", name="API reference").click()
        assert "POST /search" in visitor.texts(".endpoint h2")
        assert all(request.path.startswith("/tools/lagotto/") for request in proxy.requests)
