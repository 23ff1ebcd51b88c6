"""Schemathesis over the OpenAPI document: no server error, and no response outside the schema.

    python -m bench.fuzz_api [--examples 200] [--seed 1]

Nothing that it makes up can leave loopback. Every URL field is rewritten to the trial's own site, searches
go to a stand-in, and the server's outbound proxy connects to that site alone.
"""

import argparse
import json
import select
import socket
import socketserver
import sys
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from urllib.parse import quote

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from bench.soak_web import GOOD_SITES, Web

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@contextmanager
def fence(port):
    """An HTTP proxy that connects to the trial's sites and nothing else. Gives its URL and its refusals."""
    allowed, refused = {f"{site}:{port}": (site, port) for site in GOOD_SITES}, []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            target = self.request.recv(4096).decode("latin-1").split(" ")[1]
            if target not in allowed:
                refused.append(target)
                self.request.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
                return
            with suppress(OSError), socket.create_connection(allowed[target]) as site:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {site: self.request, self.request: site}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    class Proxy(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 256

    with Proxy(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}", refused
        proxy.shutdown()


def confine(body, origin):
    """Put each made-up URL under `origin`, and keep crawls short. The wrong types stay wrong."""

    def local(value):
        if isinstance(value, list):
            return [local(item) for item in value]
        if isinstance(value, str | int | float):  # the server reads a number as text
            return f"{origin}/{quote(str(value), safe='%?#&=/', errors='surrogatepass')}"
        return value

    if isinstance(body, dict):
        for name in body.keys() & {"url", "urls"}:
            body[name] = local(body[name])
        timeout = body.get("timeout")
        # The site is endless, so a crawl whose patterns match nothing would use all of its time.
        if "url" in body and (timeout is None or (isinstance(timeout, int | float) and timeout > 2)):
            body["timeout"] = 2


def fuzz(operation, mode, options, origin, jobs):
    """The statuses that came back, and the distinct failures."""
    statuses, failures = Counter(), {}

    @seed(options.seed)
    @settings(
        max_examples=options.examples // (5 if operation.path == "/research" else 1) + 1,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def attempt(case):
        if isinstance(case.body, bytes):  # not JSON, so its URLs could not be rewritten
            case.body = b"!" + case.body
        confine(case.body, origin)
        if operation.path == "/feedback" and isinstance(case.body, dict):
            case.body.setdefault("session_id", "made-up")  # without a subject, nearly all would be refused
        if jobs and "request_id" in (case.path_parameters or {}) and statuses.total() % 2:
            case.path_parameters["request_id"] = jobs[statuses.total() % len(jobs)]
        response = case.call(headers={"Authorization": "Bearer key"}, timeout=120)
        statuses[response.status_code] += 1
        if operation.path == "/research" and response.status_code < 300 and response.content[:1] == b"{":
            jobs.append(response.json()["request_id"])
        try:
            case.validate_response(response, checks=CHECKS)
        except BaseExceptionGroup as group:
            for failure in group.exceptions:
                sent = json.dumps([case.path_parameters, case.query, case.body], default=repr)[:600]
                failures.setdefault(str(failure)[:300], f"sent {sent}\n  got {response.text[:300]}")

    with suppress(Unsatisfiable):  # an operation with no input has no wrong input
        attempt()
    return statuses, failures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--examples", type=int, default=200, help="valid ones for each route, and as many wrong"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--route", default="", help="only the routes whose path has this")
    options = parser.parse_args()

    failed, jobs = False, []
    with (
        Web() as web,
        fence(web.port) as (proxy, refused),
        web.server(outbound_proxy=proxy, api_keys="key", render="never", crawl_max_limit=5) as server,
    ):
        schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
        origin = f"http://{GOOD_SITES[0]}:{web.port}"
        for operation in (result.ok() for result in schema.get_all_operations()):
            if options.route not in operation.path:
                continue
            statuses, failures = Counter(), {}
            for mode in schemathesis.GenerationMode:
                seen, found = fuzz(operation, mode, options, origin, jobs)
                statuses, failures = statuses + seen, failures | found
            if not any(status < 300 for status in statuses):
                failures["no request succeeded, so no response was checked"] = ""
            failed |= bool(failures)
            print(f"{'FAILED' if failures else 'ok    '}  {operation.label} {dict(statuses)}", flush=True)
            for failure, example in failures.items():
                print(f"  {failure}\n  {example}\n")
        errors = [line for line in server.log.splitlines() if "Traceback" in line]
    print(f"{len(errors)} errors in the server's log; {len(refused)} connections refused by the proxy")
    print(*errors[:3], sep="\n")
    sys.exit(failed or bool(errors or refused))


if __name__ == "__main__":
    main()
