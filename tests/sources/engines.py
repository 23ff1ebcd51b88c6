"""The public engines and the paid APIs, played on loopback behind a proxy."""

import ssl
from html import escape

import trustme

from tests.sources import pages
from tests.sources.proxy import Proxy
from tests.sources.stub import Stub
from tests.support.loopback import Reply


def stories(*urls, date=""):
    """Hits for the tests' usual query."""
    return [
        {"url": url, "title": f"Title {number}", "text": f"Truffle dogs {number}", "date": date}
        for number, url in enumerate(urls, 1)
    ]


def _brave_results(hits):
    return {
        "results": [
            {
                "url": hit["url"],
                "title": escape(hit["title"]),
                "description": escape(hit["text"]),
                "page_age": "2026-03-04T05:06:07",
                "properties": {"url": hit.get("image")},
            }
            for hit in hits
        ]
    }


def _tavily_results(hits):
    return {
        "results": [
            {"url": h["url"], "title": h["title"], "content": h["text"], "published_date": h.get("date")}
            for h in hits
        ],
        "images": [{"url": hit["image"], "description": hit["title"]} for hit in hits if "image" in hit],
    }


ROUTES = {
    "html.duckduckgo.com/html/": ("duckduckgo", pages.duckduckgo),
    "search.yahoo.com/search": ("yahoo", pages.yahoo),
    "uk.search.yahoo.com/search": ("yahoo", pages.yahoo),
    "search.brave.com/search": ("brave web", pages.brave),
    "www.bing.com/search": ("bing", pages.bing),
    "en.wikipedia.org/w/rest.php/v1/search/page": ("wikipedia", pages.wikipedia),
    "ja.wikipedia.org/w/rest.php/v1/search/page": ("wikipedia", pages.wikipedia),
    "grokipedia.com/api/typeahead": ("grokipedia", pages.grokipedia),
    "www.bing.com/news/infinitescrollajax": ("bing news", pages.bing_news),
    "news.search.yahoo.com/search": ("yahoo news", pages.yahoo_news),
    "duckduckgo.com/news.js": ("duckduckgo news", pages.duckduckgo_news),
    "www.bing.com/images/async": ("bing images", pages.bing_images),
    "duckduckgo.com/i.js": ("duckduckgo images", pages.duckduckgo_images),
    "api.search.brave.com/res/v1/web/search": ("brave", lambda hits: {"web": _brave_results(hits)}),
    "api.search.brave.com/res/v1/news/search": ("brave news", _brave_results),
    "api.search.brave.com/res/v1/images/search": ("brave images", _brave_results),
    "api.tavily.com/search": ("tavily", _tavily_results),
}
WEB_ENGINES = ("duckduckgo", "yahoo", "brave web", "bing")
NEWS_ENGINES = ("bing news", "duckduckgo news", "yahoo news")
IMAGE_ENGINES = ("bing images", "duckduckgo images")
OTHER_SITE = "elsewhere.example"


class Engines(Stub):
    """Set `says[name]` to a list of hits, a Reply, or a function from the request to either.

    Like the real ones, Yahoo wants its cookie, and DuckDuckGo its token for all but a first page.
    """

    def __init__(self, folder):
        self.says = {}
        self.headers = {}  # sent with every list of hits
        self.front_pages = {
            "duckduckgo.com/": Reply(f'<script>vqd="{pages.VQD}"</script>'),
            "www.bing.com/": Reply("Welcome", headers={"Set-Cookie": "MUID=1; Domain=.bing.com; Path=/"}),
        }
        authority = trustme.CA()
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(OTHER_SITE, *{route.split("/")[0] for route in ROUTES}).configure_cert(tls)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        super().__init__(self._answer, tls)
        self.proxy = Proxy(self.port)
        self.settings = {"outbound_proxy": self.proxy.origin, "ssl_cert_file": str(folder / "ca.pem")}

    def close(self):
        self.proxy.close()
        super().close()

    def asked(self, name):
        """The searches that reached an engine, without the steps that lead up to them."""
        own = [request for request in self.requests if ROUTES.get(_route(request), [None])[0] == name]
        return [request for request in own if not _yahoo_redirect(request)]

    def _answer(self, request):
        route = _route(request)
        if before_search := self.front_pages.get(route) or _yahoo_redirect(request):
            return before_search
        if route not in ROUTES:
            return Reply("Not found", 404)
        name, render = ROUTES[route]
        needs_token = name.startswith("duckduckgo ") or (name == "duckduckgo" and "s" in request.params)
        if needs_token and request.params.get("vqd") != pages.VQD:
            return pages.BLOCKS["duckduckgo"]

        said = self.says.get(name, [])
        said = said(request) if callable(said) else said
        if isinstance(said, Reply):
            return said
        if name == "duckduckgo":
            return Reply(render(said, request.params["q"], int(request.params.get("s", 0))))
        return Reply(render(said), headers=self.headers)


def cookies(request):
    pairs = request.headers.get("cookie", "").split("; ")
    return dict(pair.split("=", 1) for pair in pairs if pair)


def _route(request):
    return request.headers["host"] + request.path


def _yahoo_redirect(request):
    """A first visit goes to a pixel and back, and gets its lasting cookie on the way."""
    if not request.headers["host"].endswith("search.yahoo.com"):
        return None
    cookie = cookies(request).get("YBV")
    if request.path == "/_bv/v.gif":
        if cookie is None:
            return Reply("", 500)
        location, value = request.target.partition("?")[2], "v0.2"
    elif cookie != "v0.2":
        location, value = "/_bv/v.gif?" + request.target, "v0.1"
    else:
        return None
    set_cookie = f"YBV={value}; Domain=search.yahoo.com; Path=/; Secure"
    return Reply("", 307, headers={"Location": location, "Set-Cookie": set_cookie})
