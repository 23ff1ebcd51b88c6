"""A real Chromium, against sites on loopback. 127.0.0.2 stands for an address that the policy refuses."""

import asyncio
import gc
import os
import socket
from contextlib import suppress

import psutil
import pytest

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, NeedsBrowser, Refused
from lagotto.settings import Settings
from lagotto.web.address import AddressPolicy
from lagotto.web.browser import PAGES_AT_ONCE, Browser
from tests.crawl.browsers import need_browser
from tests.support.site import Reply, Site, drip, prose, redirect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

TEXT = prose("app", 2)
SHOW = "const show = text => document.getElementById('root').textContent = text;"


class Watchful(AddressPolicy):
    """Notes every host that the gate is asked for, and lets no name be looked up."""

    def __init__(self, settings):
        super().__init__(settings)
        self.asked = set()

    def check_url(self, url):
        self.asked.add(host := urls.split(url).host)
        if not host.startswith("127."):
            raise Refused("not on loopback")


def new_browser(idle_seconds=60, **settings):
    settings = Settings(**{"allowed_networks": ["127.0.0.1"], "render_without_sandbox": True} | settings)
    policy = Watchful(settings)
    return Browser(settings, policy, idle_seconds=idle_seconds), policy


@pytest.fixture(scope="module")
async def shared():
    need_browser()
    browser, policy = new_browser()
    yield browser, policy
    await browser.aclose()


@pytest.fixture
def browser(shared):
    return shared[0]


def app(site, script, path="/", html=""):
    return site.add(path, f'<div id="root"></div>{html}<script type="module">{SHOW}{script}</script>')


async def html_of(browser, url, seconds=40):
    return (await browser.render(url, RequestContext.with_timeout(seconds))).body.decode()


def descendants():
    found = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found |= {process} if process.name().startswith(("chrom", "node")) else set()
    return found


async def until_gone(processes):
    async with asyncio.timeout(20):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                while process.status() != psutil.STATUS_ZOMBIE:  # noqa: ASYNC110
                    await asyncio.sleep(0.05)


async def test_a_page_is_taken_once_its_data_has_arrived(browser, site):
    site.add("/data", f"Grüße. {TEXT}", delay=0.8)
    url = app(site, f"show('{prose('frame')}'); show(await (await fetch('/data')).text())")
    assert f"Grüße. {TEXT}" in await html_of(browser, url)
    assert all("Lagotto" in request.headers["user-agent"] for request in site.requests)


async def test_a_placeholder_is_waited_out(browser, site):
    url = app(site, f"show('{prose('menu')} Loading...'); setTimeout(() => show('{TEXT}'), 900)")
    assert TEXT in await html_of(browser, url)


async def test_a_page_that_never_rests_is_still_taken(browser, site):
    site.add("/poll", drip())
    url = app(site, f"fetch('/poll'); setInterval(() => show('{TEXT}' + Math.random()), 20)")
    assert TEXT in await html_of(browser, url)


async def test_the_final_url_keeps_the_route_after_a_scripted_move(browser, site):
    app(site, f"show('{TEXT}' + location.hash)", "/new")
    response = await browser.render(
        app(site, "location = '/new' + location.hash") + "#/guide", RequestContext.with_timeout(40)
    )
    assert response.url == site.url("/new#/guide")
    assert f"{TEXT}#/guide" in response.body.decode()


async def test_what_web_components_draw_is_kept(browser, site):
    script = (
        f"document.querySelector('x-card').attachShadow({{mode: 'open'}}).innerHTML = '<p>{TEXT}</p><slot>'"
    )
    html = await html_of(browser, app(site, script, html=f"<x-card><b>{prose('slot')}</b></x-card>"))
    assert f"<p>{TEXT}</p><slot><b>{prose('slot')}</b></slot>" in html
    assert "<script" not in html


async def test_an_error_status_is_a_failure(browser, site):
    with pytest.raises(FetchFailed, match="404"):
        await html_of(browser, app(site, "location = '/gone'"))


async def test_pages_share_no_cookies_or_storage(browser, site):
    script = (
        "show(`{} [${{document.cookie}}${{localStorage.a ?? ''}}]`); document.cookie = localStorage.a = 'a=1'"
    )
    url = app(site, script.format(TEXT))
    assert ["[]" in await html_of(browser, url) for _ in range(2)] == [True, True]


async def test_no_images_or_fonts_are_loaded_and_the_browser_asks_for_nothing_itself(shared, site):
    browser, policy = shared
    style = "<style>@font-face {font-family: f; src: url(/font.woff2)} * {font-family: f}</style>"
    form = "<form><input name=email><input name=address><input type=password></form>"
    await html_of(browser, app(site, f"show('{TEXT}')", html=f'<img src="/image.png">{style}{form}'))
    assert not site.hits("/image.png") + site.hits("/font.woff2")
    assert policy.asked <= {"127.0.0.1", "127.0.0.2"}


async def test_every_kind_of_request_passes_the_gate(browser, site):
    script = """
        const to = 'ORIGIN', worker = code => URL.createObjectURL(new Blob([code]));
        fetch(to + '/fetch', {mode: 'no-cors'}).catch(() => {});
        fetch('/hop', {mode: 'no-cors'}).catch(() => {});
        new WebSocket(to.replace('http', 'ws') + '/socket');
        new EventSource(to + '/events');
        new Worker(worker(`fetch('${to}/worker', {mode: 'no-cors'})`));
        navigator.sendBeacon(to + '/beacon');
        document.body.append(Object.assign(document.createElement('iframe'), {src: to + '/frame'}));
        const call = new RTCPeerConnection({iceServers: [{urls: 'stun:127.0.0.2:UDP'}]});
        call.createDataChannel('');
        await call.setLocalDescription();
        setTimeout(() => show('TEXT'), 1500);
    """.replace("TEXT", TEXT)
    kinds = {"/fetch", "/redirected", "/socket", "/events", "/worker", "/beacon", "/frame"}
    with Site() as allowed, Site("127.0.0.2") as refused, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.2", 0))
        udp.setblocking(False)
        script = script.replace("UDP", str(udp.getsockname()[1]))
        for target in (allowed, refused):
            site.add("/hop", redirect(target.url("/redirected")))
            assert TEXT in await html_of(browser, app(site, script.replace("ORIGIN", target.origin)))
        with pytest.raises(Refused):
            await html_of(browser, app(site, f"location = '{refused.url()}'"))
        assert {request.path for request in allowed.requests} >= kinds
        assert not refused.requests
        with pytest.raises(BlockingIOError):
            udp.recv(1)


async def test_a_script_cannot_move_to_a_local_file(browser, site, tmp_path):
    (tmp_path / "secret.txt").write_text("hunter2")
    url = app(site, f"show('{TEXT}'); location = '{(tmp_path / 'secret.txt').as_uri()}'")
    assert "hunter2" not in await html_of(browser, url)


async def test_an_endless_script_ends_at_the_deadline_and_harms_no_other_page(browser, site):
    with pytest.raises(FetchFailed, match="timed out"):
        await html_of(browser, app(site, "for (;;);", "/spin"), seconds=2)
    assert TEXT in await html_of(browser, app(site, f"show('{TEXT}')"))


async def test_only_a_few_pages_are_open_at_once(browser, site):
    site.add("/", Reply(TEXT, delay=1.5))
    pages = [asyncio.create_task(html_of(browser, site.url())) for _ in range(PAGES_AT_ONCE + 1)]
    assert all(TEXT in html for html in await asyncio.gather(*pages))
    assert 1 < site.most_active <= PAGES_AT_ONCE


async def test_the_browser_comes_back_after_a_crash_and_leaves_when_idle(site, monkeypatch, tmp_path_factory):
    need_browser()
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("b")))  # a killed browser leaves its profile
    (browser, _), others = new_browser(idle_seconds=1), descendants()
    url = app(site, f"show('{TEXT}' + await (await fetch('/data')).text())")
    loop = asyncio.get_running_loop()
    handler = loop.get_exception_handler()
    loop.set_exception_handler(lambda *_: None)  # Playwright logs the death of its driver
    try:
        for victim in ("chrom", "node"):

            def crash(request, victim=victim):
                for process in descendants() - others:
                    with suppress(psutil.NoSuchProcess):
                        if process.name().startswith(victim):
                            process.kill()
                site.add("/data", "")
                return ""

            site.add("/data", crash)
            assert TEXT in await html_of(browser, url)
        assert len(site.hits("/data")) == 4
        ours = descendants() - others
        assert len(ours) > 2
        await until_gone(ours)
    finally:
        await browser.aclose()
        gc.collect()
        loop.set_exception_handler(handler)


async def test_closing_during_the_launch_leaves_no_process(site):
    need_browser()
    (browser, _), others = new_browser(), descendants()
    with pytest.raises(FetchFailed, match="timed out"):
        await html_of(browser, app(site, ""), seconds=0.05)
    await browser.aclose()
    await until_gone(descendants() - others)


async def test_the_sandbox_is_on_or_nothing_is_rendered():
    need_browser()
    (browser, _), others = new_browser(render_without_sandbox=False), descendants()
    try:
        health = await browser.check(RequestContext.with_timeout(40))
        switches = " ".join(part for process in descendants() - others for part in process.cmdline())
    finally:
        await browser.aclose()
    assert "--no-sandbox" not in switches
    assert "Chromium" in health.detail if health.ok else "RENDER_WITHOUT_SANDBOX=true" in health.fix
    assert not (health.ok and os.geteuid() == 0)


async def test_with_no_browser_the_failure_says_how_to_get_one(site, monkeypatch, tmp_path):
    with pytest.raises(NeedsBrowser, match="RENDER=auto"):
        await html_of(new_browser(render="never")[0], site.url())
    monkeypatch.setenv("PATH", str(tmp_path))
    browser, _ = new_browser()
    with pytest.raises(NeedsBrowser, match="install Chrome or Chromium"):
        await html_of(browser, site.url())
    await browser.aclose()


async def test_a_browser_that_does_not_start_is_named_and_was_given_no_secrets(tmp_path, monkeypatch):
    need_browser()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hunter2")
    program = tmp_path / "browser"
    program.write_text(f"#!/bin/sh\nenv > {tmp_path}/environment\nexit 1\n")
    program.chmod(0o700)
    browser, _ = new_browser(browser_path=program)
    health = await browser.check(RequestContext.with_timeout(40))
    await browser.aclose()
    assert (health.state, health.detail) == ("failed", "the browser does not start")
    assert health.fix == "reinstall it, or set BROWSER_PATH"
    given = (tmp_path / "environment").read_text()
    assert "PATH=" in given
    assert "hunter2" not in given
