"""A reverse proxy before a server. It also shows a test what was sent."""

from tests.support.loopback import Loopback, Reply


class Proxy(Loopback):
    def __init__(self, server, prefix=""):
        self._http, self._prefix = server.http, prefix
        super().__init__()
        self.url = self.origin + prefix

    def answer(self, request):
        if not request.target.startswith(f"{self._prefix}/"):
            return Reply("Not here", 404)
        path = request.target.removeprefix(self._prefix)
        headers = {name: value for name, value in request.headers.items() if name == "authorization"}
        reply = self._http.request(request.method, path, content=request.body, headers=headers)
        return Reply(reply.content, reply.status_code, reply.headers["content-type"])
