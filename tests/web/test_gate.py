"""127.0.0.2 stands for a public address here, and 127.0.0.1 for a private one."""

import asyncio
import select
import socket
import socketserver
import ssl
import threading
from contextlib import asynccontextmanager

import pytest
import trustme

from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, Refused
from lagotto.settings import load_settings
from lagotto.store.rate_limiter import LocalRateLimiter
from lagotto.web.address import AddressPolicy
from lagotto.web.fetcher import Fetcher
from lagotto.web.gate import Gate
from tests.support.loopback import CLOSED_ORIGIN
from tests.support.needs import need
from tests.support.searxng import Searxng, hit
from tests.support.site import Reply, Site, article, redirect

PUBLIC = "127.0.0.2"
DISGUISES = [
    *("127.0.0.1", "localhost", "127.1", "2130706433", "0x7f000001", "0177.0.0.1"),
    *("[::ffff:127.0.0.1]", "0.0.0.0", "u:p@127.0.0.1"),
]


@pytest.fixture
def public():
    try:
        site = Site(PUBLIC)
    except OSError:
        need(False, f"this system does not route {PUBLIC} to itself")
    with site:
        yield site


@asynccontextmanager
async def fetching(answers=(PUBLIC,), **overrides):
    """A fetcher for which every name resolves to the next of `answers`, the last one for good."""
    settings, answers = load_settings(allowed_networks=PUBLIC, **overrides), list(answers)

    async def resolver(host):
        if not answers:
            raise socket.gaierror
        return [answers.pop(0) if len(answers) > 1 else answers[0]]

    policy = AddressPolicy(settings)
    gate = Gate(policy, settings.outbound_proxy, resolver=resolver)
    await gate.open()
    fetcher = Fetcher(settings, gate, policy, LocalRateLimiter())
    yield lambda url: fetcher.fetch(url, RequestContext.with_timeout(20))
    fetcher.close()
    await gate.aclose()


def test_no_disguise_and_no_endpoint_reaches_a_private_address(serve, site):
    site.add("/", article("Secret"))
    disguised = [f"http://{host}:{site.port}/" for host in DISGUISES]
    with Searxng() as searxng:
        searxng.hits = [hit(url, content="A snippet.") for url in disguised]
        server = serve(allow_private_networks=None, searxng_url=searxng.origin)
        found = server.ask("/search", query="secret", include_raw_content=True)["results"]
    assert {result["raw_content"] for result in found} == {None}
    failed = server.ask("/extract", urls=disguised)["failed_results"]
    assert ["ALLOW_PRIVATE_NETWORKS" in failure["error"] for failure in failed] == [True] * len(disguised)
    assert {server.post(path, url=url).status_code for path in ("/crawl", "/map") for url in disguised} == {
        403
    }
    assert site.requests == []


def test_redirects_refreshes_and_sitemaps_are_checked(serve, site, public):
    secret = site.add("/", article("Secret"))
    ways = [
        public.add("/moved", redirect(secret)),
        public.add("/refresh", f'<meta http-equiv="refresh" content="0; url={secret}">'),
    ]
    public.add("/robots.txt", f"Sitemap: {secret}", content_type="text/plain")
    server = serve(allow_private_networks=None, allowed_networks=PUBLIC)
    response = server.ask("/extract", urls=[*ways, public.add("/", article("Open"))])
    assert [result["title"] for result in response["results"]] == ["Open"]
    assert ["not a public address" in f["error"] for f in response["failed_results"]] == [True, True]
    assert server.ask("/map", url=public.url())["results"] == [public.url()]
    assert site.requests == []


def test_a_blocked_domain_is_neither_fetched_nor_returned(serve, site, public):
    blocked = public.add("/", article("Blocked"))
    with Searxng() as searxng:
        searxng.hits = [hit(blocked), hit(site.add("/fine", article("Fine")))]
        server = serve(blocked_domains=PUBLIC, searxng_url=searxng.origin)
        assert [result["url"] for result in server.ask("/search", query="any")["results"]] == [
            site.url("/fine")
        ]
    failed = server.ask("/extract", urls=[blocked, site.add("/via", redirect(blocked))])["failed_results"]
    assert ["BLOCKED_DOMAINS" in failure["error"] for failure in failed] == [True, True]
    assert public.requests == []


@pytest.mark.anyio
async def test_a_name_that_changes_its_answer_is_checked_again(site, public):
    public.add("/", Reply("first", headers={"Connection": "close"}))
    async with fetching([PUBLIC, "127.0.0.1"]) as fetch:
        assert (await fetch(f"http://rebinding.test:{public.port}/")).body == b"first"
        with pytest.raises(Refused):
            await fetch(f"http://rebinding.test:{site.port}/")
    assert site.requests == []


@pytest.mark.anyio
async def test_an_unknown_name_is_named():
    async with fetching([]) as fetch:
        with pytest.raises(FetchFailed, match=r"nowhere\.test was not found"):
            await fetch("http://nowhere.test/")


@pytest.mark.anyio
async def test_certificates_are_checked_and_a_private_ca_can_be_trusted(public, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("right.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Site(PUBLIC, tls=context) as secure:
        secure.add("/", "over TLS")
        async with fetching() as fetch:
            with pytest.raises(FetchFailed, match="SSL_CERT_FILE"):
                await fetch(f"https://right.test:{secure.port}/")
        async with fetching(ssl_cert_file=tmp_path / "ca.pem") as fetch:
            assert (await fetch(f"https://right.test:{secure.port}/")).body == b"over TLS"
            with pytest.raises(FetchFailed, match="certificate"):
                await fetch(f"https://wrong.test:{secure.port}/")


class Tunnel(socketserver.StreamRequestHandler):
    """An HTTP proxy's CONNECT."""

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
        self.server.asked.append(head)
        host, port = head.split()[1].split(":")
        with socket.create_connection((host, int(port))) as target:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {target: self.connection, self.connection: target}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.mark.anyio
async def test_an_outbound_proxy_is_used_behind_the_guard(site, public):
    public.add("/", "through the proxy")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.asked, proxy.daemon_threads = [], True
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            async with fetching(outbound_proxy=f"http://u:p@127.0.0.1:{proxy.server_address[1]}") as fetch:
                assert (await fetch(f"http://name.test:{public.port}/")).body == b"through the proxy"
                with pytest.raises(Refused):
                    await fetch(site.url())
        finally:
            proxy.shutdown()
    (asked,) = proxy.asked
    assert asked.startswith(f"CONNECT {PUBLIC}:{public.port} ")
    assert "Basic dTpw" in asked


@pytest.mark.anyio
async def test_a_dead_proxy_is_named_and_not_bypassed(public):
    async with fetching(outbound_proxy=CLOSED_ORIGIN.replace("//", "//u:secret@")) as fetch:
        with pytest.raises(FetchFailed, match="OUTBOUND_PROXY") as caught:
            await fetch(public.url())
    assert "secret" not in str(caught.value)
    assert public.requests == []


def test_proxy_variables_do_not_route_pages_round_the_gate(serve, site):
    server = serve(allow_private_networks=None, no_proxy="*", http_proxy=site.origin, all_proxy=site.origin)
    assert "not a public address" in server.ask("/extract", urls=site.url())["failed_results"][0]["error"]
    assert site.requests == []


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("greeting", "answer"), [(b"\5\1\0", b"\5\xff"), (b"\5\1\2\1\7lagotto\5wrong", b"\5\2\1\1")]
)
async def test_other_programs_cannot_use_the_gate(greeting, answer):
    gate = Gate(AddressPolicy(load_settings()))
    await gate.open()
    reader, writer = await asyncio.open_connection("127.0.0.1", gate.url.rpartition(":")[2])
    writer.write(greeting)
    assert await reader.read() == answer
    writer.close()
    await gate.aclose()
