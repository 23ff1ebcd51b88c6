"""A small web on loopback for the trials: 50 endless sites, a fifth of them misbehaving, and a search engine.

It runs in a process of its own, so that it can be neither slowed nor counted with the server.
"""

import asyncio
import gzip
import logging
import os
import random
import socket
import subprocess
import sys
from functools import cache

from aiohttp import web

from lagotto.settings import Settings
from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.site import prose

GOOD_SITES = [f"127.0.1.{number}" for number in range(1, 41)]
SCRIPTED = "/scripted"  # on any good site, a page that only a browser can read
SLOW_WORD = "slowly"  # the engine takes two seconds over a query that has it
_PAGES_A_SITE = 100_000


def page(site, number):
    pick = random.Random(f"{site} {number}")
    links = "".join(f'<li><a href="/{pick.randrange(_PAGES_A_SITE)}">Note {n}</a></li>' for n in range(30))
    body = "".join(f"<h2>Part {n}</h2><p>{_paragraph(pick.randrange(5000))}</p>" for n in range(20))
    return (
        f'<!doctype html><html lang="en"><title>Notes {number}</title><style>{"p{margin:0}" * 1500}</style>'
        f"<nav><ul>{links}</ul></nav><main><h1>Notes {number} of {site}</h1>{body}</main></html>"
    )


@cache
def _paragraph(seed):
    return prose(seed)


@cache
def _bomb():
    return gzip.compress(gzip.compress(b"a" * 100_000_000, 1))


def _html(body, **more):
    return web.Response(body=body, content_type="text/html", **more)


async def _drip(request):
    response = web.StreamResponse(headers={"Content-Type": "text/html"})
    await response.prepare(request)
    for _ in range(80):
        await response.write(b" ")
        await asyncio.sleep(0.5)
    return response


async def _never_answer(request):
    await asyncio.sleep(120)


async def _hang_up_midway(request):
    response = web.StreamResponse(headers={"Content-Type": "text/html", "Content-Length": "100000"})
    await response.prepare(request)
    await response.write(b"<html><p>The first words")
    request.transport.abort()
    return response


_MISBEHAVIOURS = [
    _drip,
    _never_answer,
    _hang_up_midway,
    lambda request: web.Response(status=500),
    lambda request: web.Response(status=429, headers={"Retry-After": "3"}),
    lambda request: web.Response(status=302, headers={"Location": f"/{random.randrange(_PAGES_A_SITE)}"}),
    lambda request: _html(_bomb(), headers={"Content-Encoding": "gzip, gzip"}),
    lambda request: web.Response(
        body=b"%PDF-1.7" + random.randbytes(100_000), content_type="application/pdf"
    ),
    lambda request: _html(b"<table>" + b"<tr><td>1<td>cell" * 90_000),
    lambda request: _html(b"<div>word" * 50_000),
]
BAD_SITES = {f"127.0.2.{number}": handler for number, handler in enumerate(_MISBEHAVIOURS, 1)}
HEAVY_SITES = list(BAD_SITES)[-2:]
SITES = [*GOOD_SITES, *BAD_SITES]


def random_url(pick, port, sites=SITES):
    return f"http://{pick.choice(sites)}:{port}/{pick.randrange(_PAGES_A_SITE)}"


async def _engine(request, sites):
    fields = {**request.query, **await request.post()}
    query = fields.get("q", "")
    await asyncio.sleep(2 if SLOW_WORD in query else 0.05)
    pick = random.Random(repr((query, fields.get("pageno"))))
    hits = [
        {
            "url": random_url(pick, request.url.port, sites),
            "title": "Notes",
            "content": prose(pick.random(), 2),
        }
        for _ in range(15)
    ]
    return web.json_response({"query": query, "results": hits, "unresponsive_engines": []})


async def _answer(request):
    site = request.url.host
    if site == "127.0.0.1":
        return await _engine(request, GOOD_SITES if request.path.startswith("/good") else SITES)
    if request.path.endswith((".txt", ".xml")):
        return web.Response(status=404)
    if misbehave := BAD_SITES.get(site):
        response = misbehave(request)
        return await response if asyncio.iscoroutine(response) else response
    await asyncio.sleep(random.uniform(0.01, 0.1))
    if request.path == SCRIPTED:
        script = f"document.getElementById('root').innerHTML = '<h1>Drawn</h1><p>{prose(site)}</p>'"
        return _html(f'<html><body><div id="root"></div><script>{script}</script></body></html>'.encode())
    return _html(page(site, request.path[1:]).encode())


async def _serve():
    logging.disable()  # clients hang up all the time
    runner = web.ServerRunner(web.Server(_answer, handler_cancellation=True, access_log=None))
    await runner.setup()
    first = socket.create_server(("127.0.0.1", 0))
    port = first.getsockname()[1]
    for listener in [first, *(socket.create_server((site, port)) for site in SITES)]:
        await web.SockSite(runner, listener, backlog=1024).start()
    _bomb()
    print(port, flush=True)
    await asyncio.to_thread(sys.stdin.read)  # until the trial ends, however it ends
    os._exit(0)


def shared_stores(stack):
    """Start Redis and PostgreSQL for as long as `stack` is open, and give the settings that name them."""
    return {
        "redis_url": stack.enter_context(Redis()).url,
        "database_url": stack.enter_context(Postgres()).url,
    }


class Web:
    def __init__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.port = int(self._process.stdout.readline())

    def close(self):
        self._process.stdin.close()
        self._process.wait()

    def server(self, *, misbehaving=False, **settings):
        """A Lagotto that searches this web, and otherwise has its default settings."""
        ours = {
            "searxng_url": f"http://127.0.0.1:{self.port}{'' if misbehaving else '/good'}",
            "allowed_networks": "127.0.1.0/24,127.0.2.0/24",
            "render_without_sandbox": os.geteuid() == 0,
            "hf_hub_offline": 1,
        }
        # So that the settings of whoever runs a trial cannot point it at a real service.
        blank = dict.fromkeys(Settings.model_fields.keys() - {"data_dir"}, "")
        return Server(**blank | ours | settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


if __name__ == "__main__":
    asyncio.run(_serve())
