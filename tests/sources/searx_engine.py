"""An engine for searx to load. It asks a stand-in, and tells it the language that searx chose."""

from urllib.parse import urlencode

paging = True
search_url = ""  # set by searx, from its settings


def request(query, params):
    fields = {"q": query, "page": params["pageno"], "language": params["language"]}
    params["url"] = f"{search_url}?{urlencode(fields)}"
    return params


def response(reply):
    results = []
    for hit in reply.json()["results"]:
        result = {"url": hit["url"], "title": hit["title"], "content": hit["text"]}
        if "image" in hit:
            result |= {"template": "images.html", "img_src": hit["image"]}
        results.append(result)
    return results
