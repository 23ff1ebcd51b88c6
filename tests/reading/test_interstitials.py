import json

import pytest

from lagotto.errors import Challenged, NeedsBrowser
from tests.reading.samples import PROSE, markdown_of, paragraphs, read_page, site

SCRIPT = '<script src="/app.js"></script>'
SHELLS = [
    f'<div id="root">Loading...</div>{SCRIPT}',
    '<div id="root">Loading...</div>',
    f'<title>App</title><div id="app"></div>{SCRIPT}',
    "<noscript>You need to enable JavaScript to run this app.</noscript>",
    f"<h1>Shop</h1><title>Shop</title><p>Please enable JavaScript to continue.</p>{SCRIPT}",
    f'<nav><a href="/">Home</a></nav><main><i class="spinner"></i></main><footer>© Shop</footer>{SCRIPT}',
    f"<app-root>読み込み中…</app-root>{SCRIPT}",
    f'<div id="out">Loading products, please wait…</div>{SCRIPT}',
    f"<noscript><p>{'This site does not work without JavaScript. ' * 9}</p></noscript>{SCRIPT}",
]
CHALLENGES = [
    f"<title>Just a moment...</title><h1>example.com</h1>{SCRIPT}",
    "<title>Attention Required! | Cloudflare</title><p>One more step</p>",
    "<h1>Checking your browser before accessing example.com</h1>",
    "<p>Verify you are human by completing the action below.</p>",
    '<meta http-equiv="refresh" content="0; url=/?token=1"><script>window._cf_chl_opt={}</script>',
    '<iframe src="/_Incapsula_Resource?a=1"></iframe>',
]


@pytest.mark.parametrize("content", [True, False])
@pytest.mark.parametrize("html", SHELLS)
def test_a_script_shell_needs_a_browser(html, content):
    with pytest.raises(NeedsBrowser, match="JavaScript"):
        read_page(html, content=content, links=True)


@pytest.mark.parametrize("content", [True, False])
@pytest.mark.parametrize("html", CHALLENGES)
def test_a_bot_check_is_a_failure(html, content):
    with pytest.raises(Challenged, match="blocked"):
        read_page(html, content=content)


@pytest.mark.parametrize(
    ("html", "kept"),
    [
        (
            site("<p>Verify you are human, the page says.</p>", title="Just a moment...", prose=PROSE * 2),
            PROSE[0],
        ),
        (f"<title>Just a moment with Ada</title><p>An interview.</p>{SCRIPT}", "An interview."),
        (f"<h1>Loading a kiln</h1><p>Put tall pots at the back.</p>{SCRIPT}", "tall pots"),
        (f"<noscript>Please enable JavaScript.</noscript><p>We open at nine.</p>{SCRIPT}", "We open"),
        (f'<p>{PROSE[0]}</p><div id="app"></div>{SCRIPT}', PROSE[0]),
        (f'<nav><a href="/a">Alpha</a></nav>{SCRIPT}', "Alpha"),
        (f'<a href="/a"><img src="/a.png" alt="Enter"></a>{SCRIPT}', "Enter"),
        (f'<div id="root"></div><noscript>{paragraphs(PROSE)}</noscript>{SCRIPT}', PROSE[1]),
        (f"{paragraphs(PROSE)}<form><label>Please verify you are human</label></form>", PROSE[0]),
    ],
    ids=range(9),
)
def test_a_real_page_is_not_taken_for_a_wall(html, kept):
    assert kept in markdown_of(html)


def shell(script):
    return f'<title>Dogs</title><div id="__next">Loading...</div>{script}{SCRIPT}'


def json_ld(**article):
    return f'<script type="application/ld+json">{json.dumps({"@graph": [article]})}</script>'


STATE = json.dumps(
    {"props": {"i18n": {"text": PROSE[3]}, "post": {"id": "x" * 200, "body": paragraphs(PROSE[:2])}}}
)


@pytest.mark.parametrize(
    "script",
    [
        json_ld(articleBody="\n".join(PROSE[:2])),
        f'<script id="__NEXT_DATA__" type="application/json">{STATE}</script>',
        f"<script>window.__INITIAL_STATE__ = {STATE}; start();</script>",
        f"<script>window.__PRELOADED_STATE__ = JSON.parse({json.dumps(STATE)})</script>",
    ],
    ids=["json-ld", "next", "state", "parsed state"],
)
def test_an_article_embedded_as_json_is_recovered(script):
    document = read_page(shell(script))
    assert (document.title, document.content) == ("Dogs", "\n\n".join(PROSE[:2]))


def test_a_teaser_gives_way_to_the_declared_article_unless_it_is_behind_a_paywall():
    article = "\n".join(PROSE)
    assert PROSE[3] in markdown_of(f"{json_ld(articleBody=article)}<p>A teaser.</p>")
    assert (
        markdown_of(f"{json_ld(articleBody=article, isAccessibleForFree=False)}<p>A teaser.</p>")
        == "A teaser."
    )


@pytest.mark.parametrize(
    ("directive", "body", "target"),
    [
        ("0; url=/new", "", "https://example.com/new"),
        ("0;URL='new'", SCRIPT, "https://example.com/docs/new"),
        ("5; url=/new", "<p>We have moved.</p>", "https://example.com/new"),
        ("900; url=/logout", paragraphs(PROSE), None),
        ("900; url=/logout", "<p>Short.</p>", None),
        ("0", "<p>Live scores</p>", None),
        ("0; url=page", "<p>Live scores</p>", None),
        ("0; url=javascript:x()", "<p>Text</p>", None),
    ],
)
def test_only_a_refresh_that_stands_in_for_a_redirect_is_reported(directive, body, target):
    assert read_page(f'<meta http-equiv="Refresh" content="{directive}">{body}').refresh == target
