"""Saved result pages, replayed to a real server with default settings and read back through tavily-python.

    python -m bench.replay FOLDER

With each default engine as the only one that does not block it, the server must return that page's organic
hits and nothing else. With all of them blocking, it must answer 502. bench/README.md describes the folder.
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import requests
from tavily import TavilyClient

from bench.replay_pages import SavedPage, read_page
from lagotto.settings import PREFIX, Settings
from tests.sources import pages
from tests.sources.engines import Engines
from tests.support.loopback import Reply
from tests.support.server import TEST_SETTINGS, Server

# By the names of `BUILTIN_ENGINES`, which the files have, each with its name in errors.
ENGINES = {"duckduckgo": "duckduckgo", "yahoo": "yahoo", "brave": "brave web", "bing": "bing"}
BLOCKED_CASES = {
    "blocked": ("each engine's own block", pages.BLOCKS),
    "unknown": ("a block that no parser knows", dict.fromkeys(ENGINES.values(), pages.PROOF_OF_WORK)),
}
MAX_RESULTS = 20  # the most that a search returns

_STAND_INS = {"duckduckgo": pages.duckduckgo, "yahoo": pages.yahoo, "brave": pages.brave, "bing": pages.bing}
_PAGING_PARAMETERS = {"duckduckgo": "s", "yahoo": "b", "brave": "offset", "bing": "first"}


@contextmanager
def client_of_new_server(replies):
    """A server that has no setting but the proxy, and the certificate with which that plays the engines."""
    with tempfile.TemporaryDirectory() as folder, Engines(Path(folder)) as engines:
        engines.says |= replies
        defaults = dict.fromkeys(TEST_SETTINGS)
        with (
            Server(**defaults, **engines.settings, hf_hub_offline=1) as server,
            requests.Session() as session,
        ):
            session.trust_env = False
            yield TavilyClient("any", api_base_url=server.url, session=session)


def search(client, query):
    """At this depth the results are the engines' own words, and none of the pages is fetched."""
    return client.search(query, search_depth="ultra-fast", max_results=MAX_RESULTS)["results"]


def stand_in_page(engine, query):
    texts = ["A first look, with examples.", "The reference, from A to Z.", "Answers to common questions."]
    hits = [
        {"url": f"https://site{number}.example/", "title": f"{query}, part {number}", "text": text}
        for number, text in enumerate(texts, 1)
    ]
    return _STAND_INS[engine](hits).encode()


def replay_engine(engine, body, query):
    """Returns the results, and what is wrong with them."""
    page = SavedPage(engine, body)
    if not page.urls:
        return [], ["the page holds no organic hit to look for"]

    def reply(request):
        return [] if _PAGING_PARAMETERS[engine] in request.params else Reply(body)

    with client_of_new_server(pages.BLOCKS | {ENGINES[engine]: reply}) as client:
        try:
            results = search(client, query)
        except requests.HTTPError as error:
            return [], [f"HTTP {error.response.status_code}: {error.response.text}"]

    found = [result["url"] for result in results]
    faults = [f"not an organic hit: {url}" for url in found if url not in page.urls]
    if len(found) < MAX_RESULTS:
        faults += [f"missing: {url}" for url in page.urls if url not in found]
    for result in results:
        for field in ("title", "content"):
            if not result[field] or not page.shows(result[field]):
                faults.append(f"the page does not show this {field} for {result['url']}: {result[field]!r}")
    return results, faults


def replay_blocks(replies, query):
    """Returns the error's message, and what is wrong with it."""
    with client_of_new_server(replies) as client:
        try:
            results = search(client, query)
        except requests.HTTPError as error:
            status, message = error.response.status_code, error.response.json()["detail"]["error"]
        else:
            return "", [f"it answered 200, with {len(results)} results"]
    faults = [f"it does not name {name}" for name in ENGINES.values() if f"{name} (" not in message]
    if status != 502:
        faults.append(f"it answered {status}")
    return message, faults


def run_case(case, folder, query):
    if case in BLOCKED_CASES:
        given, replies = BLOCKED_CASES[case]
        message, faults = replay_blocks(replies, query)
        return {"given": f"stand-ins: {given}", "error": message, "faults": faults}
    saved = read_page(folder, case)
    results, faults = replay_engine(case, saved or stand_in_page(case, query), query)
    given = "the saved page" if saved else "NO SAVED PAGE: a stand-in of ours"
    return {"given": given, "results": results, "faults": faults}


def use_default_settings():
    for name in list(os.environ):
        if name.upper().removeprefix(PREFIX).lower() in Settings.model_fields:
            del os.environ[name]


def main():
    cases = [*ENGINES, *BLOCKED_CASES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds ENGINE.html or ENGINE.html.gz")
    parser.add_argument("--query", default="javascript tutorial", help="what the pages answer (%(default)s)")
    parser.add_argument("--only", action="append", choices=cases, help="run this case alone; repeatable")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save each case's results")
    options = parser.parse_args()
    saved = [engine for engine in ENGINES if read_page(options.folder, engine)]
    if not saved:
        parser.error(f"{options.folder} holds no page of {', '.join(ENGINES)}")

    use_default_settings()
    outcomes = {}
    print("| case | given | answer | verdict |\n|---|---|---|---|")
    for case in options.only or cases:
        outcome = outcomes[case] = run_case(case, options.folder, options.query)
        answer = (
            f"{len(outcome['results'])} results" if case in ENGINES else outcome["error"].partition(".")[0]
        )
        label = f"only {case} answers" if case in ENGINES else "all block"
        print(f"| {label} | {outcome['given']} | {answer} | {'FAILED' if outcome['faults'] else 'passed'} |")

    unsaved = [engine for engine in ENGINES if engine not in saved]
    print(f"\nSaved pages: {', '.join(saved)}.")
    if unsaved:
        print(f"No saved page, so nothing is shown about the real engine: {', '.join(unsaved)}.")
    for case, outcome in outcomes.items():
        for fault in outcome["faults"]:
            print(f"Failed, {case}: {fault}")
    if options.json:
        document = {"saved_pages": saved, "cases": outcomes}
        options.json.write_text(json.dumps(document, indent=2, ensure_ascii=False), encoding="utf-8")
    return int(any(outcome["faults"] for outcome in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
