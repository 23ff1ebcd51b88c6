"""Small stand-ins for the public engines' pages, in the shapes of real ones.

Each list of hits comes with what surrounds it in life: advertisements, links within a hit's site, and boxes
of videos and questions. All of those lead to `NOISE`.
"""

import json
from base64 import urlsafe_b64encode
from html import escape
from urllib.parse import quote

from tests.support.loopback import Reply

NOISE = "https://noise.example/"
BING_AD = "https://www.bing.com/aclick?ld=e8&u=aHR0cHM"
VQD = "4-1234567890"


def _page(body):
    return f"<!DOCTYPE html><html><head><title>Search</title></head><body>{body}</body></html>"


def _duckduckgo_row(href, title, text, date="", kind="web-result"):
    stamp = f"<span>&nbsp; &nbsp; {date}</span>" if date else ""
    return f"""
    <div class="result results_links {kind}"><div class="links_main result__body">
      <h2 class="result__title"><a class="result__a" href="{escape(href)}">{escape(title)}</a></h2>
      <div class="result__extras"><div class="result__extras__url"><span class="result__icon"></span>
        <a class="result__url" href="{escape(href)}">a site</a>{stamp}</div></div>
      <a class="result__snippet" href="{escape(href)}"><b>{escape(text)}</b></a>
    </div></div>"""


def _duckduckgo_link(url):
    return f"//duckduckgo.com/l/?uddg={quote(url, '')}&rut=1"


def _duckduckgo_form(label, query, offset):
    fields = {"q": query, "s": offset, "nextParams": "", "dc": offset + 1, "api": "d.js", "vqd": VQD}
    inputs = "".join(f'<input type="hidden" name="{k}" value="{escape(str(v))}">' for k, v in fields.items())
    return f'<div class="nav-link"><form><input type="submit" value="{label}">{inputs}</form></div>'


def duckduckgo(hits, query="", offset=0):
    if not hits:
        mark = "<span class='no-results'><h1>Nothing</h1></span>"
        return _page(f'<div id="links"><div class="result web-result result--no-result">{mark}</div></div>')
    ad = "https://duckduckgo.com/y.js?ad_domain=noise.example&ad_provider=bing"
    rows = [
        _duckduckgo_row(ad, "Buy now", "Cheap", kind="result--ad"),
        _duckduckgo_row(_duckduckgo_link(ad), "Buy more", "Known only by where it leads"),
    ]
    for number, hit in enumerate(hits):
        href = hit["url"] if number % 2 else _duckduckgo_link(hit["url"])
        rows.append(_duckduckgo_row(href, hit["title"], hit["text"], hit.get("date")))
    if offset:
        rows.append(_duckduckgo_form("Previous", query, 0))
    rows.append(_duckduckgo_form("Next", query, offset + 10))
    return _page(f'<div id="links">{"".join(rows)}</div>')


def _yahoo_link(url, path="_ylt=A;_ylu=B"):
    return f"https://r.search.yahoo.com/{path}/RV=2/RE=1/RO=10/RU={quote(url, '')}/RK=2/RS=x-"


def _yahoo_row(href, title, text, date="", kind="algo algo-sr", target="algo"):
    stamp = f'<span class="fc-smoke">{date} · </span>' if date else ""
    return f"""
    <li><div class="dd {kind}">
      <div class="compTitle"><a data-matarget="{target}" href="{escape(href)}">
        <div><span>A site</span>https://a.site › path</div><h3><span>{escape(title)}</span></h3></a></div>
      <div class="compText"><p>{stamp} <b>{escape(text)}</b></p></div>
      <div class="compList"><ul><li><a href="{NOISE}more">More</a><p>Of this site</p></li></ul></div>
    </div></li>"""


_YAHOO_NOTHING = '<ol class="reg"><li><div class="dd zrp"><div class="compText">Nothing</div></div></li></ol>'


def yahoo(hits):
    if not hits:
        return _page(_YAHOO_NOTHING)
    rows = [
        _yahoo_row(_yahoo_link(NOISE), "Buy now", "Cheap", kind="ads", target="ad"),
        # These three are known only by where they lead.
        _yahoo_row(_yahoo_link(NOISE, "rdclks/dWU9"), "Buy", "Cheap", target="ad"),
        _yahoo_row(_yahoo_link(NOISE, "cbclk2/dWU9"), "Buy", "Cheap", target="ad"),
        _yahoo_row(_yahoo_link(BING_AD), "Buy", "Cheap", target="ad"),
        _yahoo_row("https://video.search.yahoo.com/search/video?p=x", "Videos", "Watch", target="video"),
        _yahoo_row(NOISE + "question", "People also ask", "An answer", kind="bingrelqa", target="question"),
    ]
    for number, hit in enumerate(hits):
        href = hit["url"] if number % 2 else _yahoo_link(hit["url"])
        rows.append(_yahoo_row(href, hit["title"], hit["text"], hit.get("date")))
    return _page(f'<div id="web"><ol class="reg searchCenterMiddle">{"".join(rows)}</ol></div>')


def yahoo_news(hits):
    rows = [
        f"""<li><div class="dd NewsArticle"><ul class="compArticleList"><li><a class="thmb"></a>
          <h4><a href="{_yahoo_link(hit["url"])}">{escape(hit["title"])}</a></h4>
          <span class="s-time">· {hit.get("date", "")}</span>
          <p>{escape(hit["text"])}</p></li></ul></div></li>"""
        for hit in hits
    ]
    return _page(f'<div id="web"><ol>{"".join(rows)}</ol></div>' if hits else _YAHOO_NOTHING)


def _brave_row(url, title, text, date="", kind="web"):
    stamp = f'<span class="t-secondary">{date} -</span>' if date else ""
    return f"""
    <div class="snippet svelte-1" data-type="{kind}"><div class="result-wrapper"><div class="result-content">
      <a href="{escape(url)}" class="svelte-2 {"l1" if kind == "web" else ""}">
        <div class="site-name-wrapper"><div class="t-secondary">A site</div></div>
        <div class="title search-snippet-title">{escape(title)}</div></a>
      <div class="generic-snippet"><div class="content">{stamp} <strong>{escape(text)}</strong></div></div>
      </div></div>
      <div class="result-cluster"><div class="snippet">
        <a class="title" href="{NOISE}more">More</a></div></div>
    </div>"""


def brave(hits):
    # Every page's script holds the wording for no results.
    script = "<script>words = {'bad-results-info-banner': 'No results found'}</script>"
    if not hits:
        return _page(f'<section id="bad-results-info-banner">Nothing</section>{script}')
    rows = [
        _brave_row(NOISE, "Buy now", "Cheap", kind="ad"),
        f'<div class="snippet" id="faq"><a href="{NOISE}faq"><div class="title">Why?</div></a></div>',
        *(_brave_row(hit["url"], hit["title"], hit["text"], hit.get("date")) for hit in hits),
    ]
    return _page(f'<div id="results">{"".join(rows)}</div>{script}')


def _bing_row(url, title, text, date="", is_ad=False):
    href = "https://www.bing.com/ck/a?!&&p=1&u=a1" + urlsafe_b64encode(url.encode()).decode().rstrip("=")
    site = '<div class="b_adSlug">Ad</div>' if is_ad else f'<a class="tilk" href="{escape(href)}">A site</a>'
    stamp = f'<span class="news_dt">{date}</span>&nbsp;&#0183; ' if date else ""
    return f"""
    <li class="b_algo">{site}<h2><a href="{escape(href)}&amp;ntb=1">{escape(title)}</a></h2>
      <div class="b_caption"><p><span class="algoSlug_icon">Web</span>{stamp}{escape(text)}</p></div>
    </li>"""


def bing(hits):
    if not hits:
        return _page('<ol id="b_results"><li class="b_no"><h1>Nothing</h1></li></ol>')
    rows = [
        f'<li class="b_ad"><ul><li class="b_algo"><h2><a href="{NOISE}">Buy now</a></h2></li></ul></li>',
        _bing_row(NOISE, "Buy more", "Cheap", is_ad=True),
        f'<li class="b_ans"><h2><a href="{NOISE}videos">Videos</a></h2><p>Watch</p></li>',
        *(_bing_row(hit["url"], hit["title"], hit["text"], hit.get("date")) for hit in hits),
    ]
    return _page(f'<ol id="b_results">{"".join(rows)}</ol>')


def bing_news(hits):
    return "".join(
        f"""<div class="news-card newsitem" url="{escape(hit["url"])}" data-title="{escape(hit["title"])}">
          <span aria-label="The Gazette"></span><span aria-label="{hit.get("date", "")}"></span>
          <div class="snippet">{escape(hit["text"])}</div></div>"""
        for hit in hits
    )


def bing_images(hits):
    details = [{"purl": hit["url"], "murl": hit["image"], "t": f"\ue000{hit['title']}\ue001"} for hit in hits]
    return "".join(
        f'<div class="imgpt"><a class="iusc" m="{escape(json.dumps(d))}"></a></div>' for d in details
    )


def duckduckgo_news(hits):
    results = [
        {
            "url": h["url"],
            "title": escape(h["title"]),
            "excerpt": f"<b>{escape(h['text'])}</b>",
            "date": 10**9,
        }
        for h in hits
    ]
    return {"results": results}


def duckduckgo_images(hits):
    return {"results": [{"url": h["url"], "title": escape(h["title"]), "image": h["image"]} for h in hits]}


def wikipedia(hits):
    pages = [
        {
            "key": hit["title"].replace(" ", "_"),
            "title": hit["title"],
            "excerpt": f'<span class="searchmatch">{escape(hit["text"])}</span>',
        }
        for hit in hits
    ]
    return {"pages": pages}


def grokipedia(hits):
    results = [
        {"slug": h["title"].replace(" ", "_"), "title": h["title"], "snippet": h["text"]} for h in hits
    ]
    return {"results": results}


# How each web engine is reported to turn a program away.
BLOCKS = {
    "duckduckgo": Reply(_page('<form id="challenge-form">Select all ducks</form>'), 202),
    "yahoo": Reply(_page('<div class="msg zrp_yst"><h2 class="msg zrpmsg">Temporary problems</h2></div>')),
    "brave web": Reply(_page('<div id="app"></div>'), 429),
    "bing": Reply(_page('<div id="b_content"><div class="captcha">One last step</div></div>')),
}
# A block that no parser has been told of.
PROOF_OF_WORK = Reply(_page('<h1>One moment</h1><script id="anubis_challenge">{"difficulty": 6}</script>'))
