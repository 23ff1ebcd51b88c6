"""A stand-in for SearXNG's JSON API."""

import json

from tests.support.loopback import Loopback, Reply


def hit(url, title="A page", content="", **more):
    return {"url": url, "title": title, "content": content, "engines": ["stand-in"], **more}


class Searxng(Loopback):
    """Answers with `hits`: the first page's list, or a function from the parameters to a list or a Reply."""

    hits = ()
    delay = 0

    @property
    def searches(self):
        return [request.params for request in self.requests if request.path == "/search"]

    def answer(self, request):
        if request.path != "/search":
            return Reply("OK", 200 if request.path == "/healthz" else 404)
        params = {"pageno": "1", "categories": "general"} | request.params
        found = self.hits(params) if callable(self.hits) else self.hits if params["pageno"] == "1" else []
        if isinstance(found, Reply):
            return found
        body = {"query": params["q"], "results": list(found), "unresponsive_engines": []}
        return Reply(json.dumps(body), content_type="application/json", delay=self.delay)
