"""Clients that send a seeded mix of requests, each as soon as its last one is answered, and keep score."""

import asyncio
import json
import random
import threading
import time
from collections import Counter, defaultdict
from typing import NamedTuple

import aiohttp

from bench.soak_web import GOOD_SITES, SCRIPTED, SITES, random_url
from tests.support.site import prose

KEYS = [f"key-{number}" for number in range(10)]
QUITTER = "key-of-those-who-hang-up"  # nobody can know which of its requests were finished and charged
ALL_KEYS = ",".join([*KEYS, QUITTER])

# Where a request has no timeout of its own, its deadline is the time that Tavily's clients give it.
_CLIENT_TIMEOUT = 60
SOAK_MIX = {
    "search": 25,
    "search, repeated": 25,
    "extract": 22,
    "crawl": 4,
    "map": 4,
    "render": 1,
    "mcp": 6,
    "research": 1,
    "usage": 3,
    "wrong input": 4,
    "hang-up": 5,
}


class Ask(NamedTuple):
    path: str
    body: dict | None = None  # None makes it a GET
    expected: tuple = (200,)


class Traffic:
    """Runs in a thread for as long as its `with` block."""

    def __init__(self, url, web_port, *, clients, mix, sites=SITES):
        self._url, self._port, self._clients, self._mix, self._sites = url, web_port, clients, mix, sites
        self._stopping = False
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()))
        self.statuses = defaultdict(Counter)  # by kind of request
        self.seconds = defaultdict(list)
        self.faults = Counter()
        self.good_pages = Counter()  # pages of well-behaved sites that an extract asked for, and that it got
        self.lost_pages = Counter()  # by reason
        self.credits = Counter()  # by key, as the responses stated them
        self.jobs = []  # the key and id of each accepted research job

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()

    def count(self, *statuses):
        return sum(counts[status] for counts in list(self.statuses.values()) for status in statuses or counts)

    async def _run(self):
        async with aiohttp.ClientSession(self._url, connector=aiohttp.TCPConnector(limit=0)) as session:
            outcomes = await asyncio.gather(
                *(self._client(session, number) for number in range(self._clients)), return_exceptions=True
            )
        self.faults.update(f"a client crashed: {outcome!r}" for outcome in outcomes if outcome)

    async def _client(self, session, number):
        pick = random.Random(number)
        while not self._stopping:
            [kind] = pick.choices(list(self._mix), list(self._mix.values()))
            key = QUITTER if kind == "hang-up" else KEYS[number % len(KEYS)]
            patience = pick.uniform(0.01, 0.5) if kind == "hang-up" else 2 * _CLIENT_TIMEOUT
            try:
                async with asyncio.timeout(patience):
                    await self._send(session, kind, key, self._ask(kind, pick))
            except (TimeoutError, aiohttp.ClientError) as error:
                self.statuses[kind]["no answer"] += 1
                if kind != "hang-up":
                    self.faults[f"{kind}: {type(error).__name__}"] += 1
                    await asyncio.sleep(0.1)

    async def _send(self, session, kind, key, ask):
        headers = {"Authorization": f"Bearer {key}", "Accept": "application/json"}
        began = time.monotonic()
        async with session.request(
            "GET" if ask.body is None else "POST", ask.path, json=ask.body, headers=headers
        ) as response:
            text = await response.read()
        seconds = time.monotonic() - began
        self.statuses[kind][response.status] += 1
        self.seconds[kind].append(seconds)
        if seconds > (ask.body or {}).get("timeout", _CLIENT_TIMEOUT):
            self.faults[f"{kind}: past its deadline"] += 1
        if response.status in (429, 503) and "Retry-After" in response.headers:
            await asyncio.sleep(min(2, int(response.headers["Retry-After"])))
        elif response.status not in ask.expected:
            self.faults[f"{kind}: {response.status} {text[:120]!r}"] += 1
        elif response.status < 300:
            self._take_note(kind, key, ask, json.loads(text))

    def _take_note(self, kind, key, ask, reply):
        self.credits[key] += reply.get("usage", {}).get("credits", 0)
        if kind == "research":
            self.jobs.append((key, reply["request_id"]))
        elif kind == "extract":
            read = {result["url"] for result in reply["results"] if "Part 19" in result["raw_content"]}
            good = {url for url in ask.body["urls"] if url.split("/")[2].split(":")[0] in GOOD_SITES}
            self.good_pages.update(asked=len(good), read=len(good & read))
            self.lost_pages.update(page["error"] for page in reply["failed_results"] if page["url"] in good)
        elif kind == "mcp" and ("error" in reply or "Internal error" in str(reply["result"])[:300]):
            self.faults[f"mcp: {str(reply)[:120]}"] += 1

    def _ask(self, kind, pick):
        def url(sites=self._sites):
            return random_url(pick, self._port, sites)

        query = " ".join(prose(pick.random(), 1).split()[:9]) + f" {pick.randrange(10**6)}"
        metered = {"include_usage": True}
        site = {"url": url(), "max_depth": 2, "timeout": 20, **metered}
        match kind:
            case "search":
                [depth] = pick.choices(["ultra-fast", "fast", "basic", "advanced"], [2, 2, 5, 1])
                extras = {"include_answer": pick.random() < 0.1, "include_raw_content": pick.random() < 0.1}
                return Ask(
                    "/search", {"query": query, "search_depth": depth, "max_results": 5, **extras, **metered}
                )
            case "search, repeated":
                return Ask("/search", {"query": prose(pick.randrange(20), 1), "max_results": 5, **metered})
            case "extract" | "hang-up":
                return Ask("/extract", {"urls": [url() for _ in range(4)], "timeout": 10, **metered})
            case "crawl":  # a start page that cannot be read is a 400
                return Ask("/crawl", {**site, "limit": 20}, (200, 400))
            case "map":
                return Ask("/map", {**site, "limit": 50}, (200, 400))
            case "render":
                scripted = f"http://{pick.choice(GOOD_SITES)}:{self._port}{SCRIPTED}?{pick.random()}"
                return Ask("/extract", {"urls": [scripted], "timeout": 20, **metered})
            case "mcp":
                call = {"name": "lagotto_search", "arguments": {"query": query, "max_results": 3}}
                return Ask("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
            case "research":
                return Ask("/research", {"input": query, "model": "mini"}, (200, 201, 202))
            case "usage":
                return pick.choice([Ask("/usage"), Ask("/logs", {"limit": 100})])
            case "wrong input":
                return pick.choice(
                    [
                        Ask("/search", {"query": "x" * 100_000}, (400,)),
                        Ask("/crawl", {"url": url(), "select_paths": ["("]}, (400,)),
                        Ask("/extract", {"urls": {"not": "a list"}}, (400,)),
                    ]
                )
        raise ValueError(kind)


def job_status(server, key, job_id):
    response = server.http.get(f"/research/{job_id}", headers={"Authorization": f"Bearer {key}"})
    reply = response.json()
    return reply.get("error") or reply.get("status") or response.status_code
