"""The public engines and Brave's API, played on loopback behind a proxy.

The pages are written in the shapes that ddgs's selectors read.
"""

import json
import ssl
from html import escape
from urllib.parse import quote

import trustme

from tests.sources.proxy import Proxy
from tests.sources.stub import Stub
from tests.support.loopback import Reply


def stories(*urls, date="5 hours ago"):
    return [
        {"url": url, "title": f"Title {number}", "text": f"Text {number}", "date": date}
        for number, url in enumerate(urls, 1)
    ]


def _page(template, hits):
    items = (
        template.format(
            **{key: escape(str(value)) for key, value in hit.items()}, quoted=quote(hit["url"], "")
        )
        for hit in hits
    )
    return f"<html><body><div id='web'>{''.join(items)}</div></body></html>"


def _duckduckgo(hits):
    link = "//duckduckgo.com/l/?uddg={quoted}&amp;rut=1"
    return _page(f'<div class="result__body"><h2>{{title}}</h2><a href="{link}">{{text}}</a></div>', hits)


_YAHOO_LINK = "https://r.search.yahoo.com/_ylt=A/RV=2/RU={quoted}/RK=2/RS=x"


def _yahoo(hits):
    title = f'<div class="compTitle"><a href="{_YAHOO_LINK}"><h3>{{title}}</h3></a></div>'
    return _page(f"<div>{title}<div>{{text}}</div></div>", hits)


def _startpage(hits):
    return _page('<div class="result css-1"><a href="{url}"><h2>{title}</h2></a><p>{text}</p></div>', hits)


def _wikipedia(hits):
    return ["", [hit["title"] for hit in hits], [""], [hit["url"] for hit in hits]]


def _bing_news(hits):
    inside = '<span aria-label="{date}"></span><div class="snippet">{text}</div>'
    return _page(f'<div class="newsitem" url="{{url}}" data-title="{{title}}">{inside}</div>', hits)


def _yahoo_news(hits):
    title = f'<h4><a href="{_YAHOO_LINK}">{{title}}</a></h4>'
    return _page(f'<li><a></a>{title}<span class="s-time">{{date}}</span><p>{{text}}</p></li>', hits)


def _duckduckgo_news(hits):
    return {
        "results": [
            {
                "url": h["url"],
                "title": escape(h["title"]),
                "excerpt": f"<b>{escape(h['text'])}</b>",
                "date": 10**9,
            }
            for h in hits
        ]
    }


def _bing_images(hits):
    marked = [h | {"m": json.dumps({"purl": h["url"], "murl": h["image"], "t": h["title"]})} for h in hits]
    return _page(
        '<div><div class="imgpt"><a class="iusc" m="{m}"></a></div><div class="infopt"></div></div>', marked
    )


def _duckduckgo_images(hits):
    return {"results": [{"url": h["url"], "title": h["title"], "image": h["image"]} for h in hits]}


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


ROUTES = {
    "html.duckduckgo.com/html/": ("duckduckgo", _duckduckgo),
    "search.yahoo.com/search": ("yahoo", _yahoo),
    "www.startpage.com/sp/search": ("startpage", _startpage),
    "en.wikipedia.org/w/api.php": ("wikipedia", _wikipedia),
    "www.bing.com/news/infinitescrollajax": ("bing news", _bing_news),
    "news.search.yahoo.com/search": ("yahoo news", _yahoo_news),
    "duckduckgo.com/news.js": ("duckduckgo news", _duckduckgo_news),
    "www.bing.com/images/async": ("bing images", _bing_images),
    "duckduckgo.com/i.js": ("duckduckgo images", _duckduckgo_images),
    "api.search.brave.com/res/v1/web/search": ("brave", lambda hits: {"web": _brave_results(hits)}),
    "api.search.brave.com/res/v1/news/search": ("brave news", _brave_results),
    "api.search.brave.com/res/v1/images/search": ("brave images", _brave_results),
}
FRONT_PAGES = {
    "www.startpage.com/": '<html><form id="search"><input name="sc" value="token"></form></html>',
    "duckduckgo.com/": '<html><script>vqd="4-1"</script></html>',
}
WEB_ENGINES = ("duckduckgo", "startpage", "yahoo")


class Engines(Stub):
    """Set `says[name]` to a list of hits, a Reply, or a function from the request to either."""

    def __init__(self, folder):
        self.says = {}
        self.headers = {}  # sent with every list of hits
        authority = trustme.CA()
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(*{route.split("/")[0] for route in ROUTES}).configure_cert(tls)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        super().__init__(self._answer, tls)
        self.proxy = Proxy(self.port)
        self.settings = {"outbound_proxy": self.proxy.origin, "ssl_cert_file": str(folder / "ca.pem")}

    def close(self):
        self.proxy.close()
        super().close()

    def asked(self, name):
        return [request for request in self.requests if ROUTES.get(_route(request), [None])[0] == name]

    def _answer(self, request):
        if _route(request) in FRONT_PAGES:
            return Reply(FRONT_PAGES[_route(request)])
        if request.params.get("prop") == "extracts":
            return Reply({"query": {"pages": {"1": {"extract": "From the encyclopedia."}}}})
        if _route(request) not in ROUTES:
            return Reply("<html>Are you human?</html>")
        name, render = ROUTES[_route(request)]
        said = self.says.get(name, [])
        said = said(request) if callable(said) else said
        return said if isinstance(said, Reply) else Reply(render(said), headers=self.headers)


def _route(request):
    return request.headers["host"] + request.path.split(";")[0]
