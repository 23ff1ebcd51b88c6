"""`lagotto doctor`, as a process. Every source, model server and proxy here is a loopback stand-in."""

import base64
import json
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import ExitStack

import pytest

from lagotto.ranking.models import ENGLISH, MODELS, MULTILINGUAL, TINY
from tests.llm.server import ModelServer, Status
from tests.sources import pages
from tests.sources.engines import IMAGE_ENGINES, NEWS_ENGINES, WEB_ENGINES, Engines
from tests.support.loopback import CLOSED_ORIGIN
from tests.support.needs import need
from tests.support.searxng import Searxng, hit
from tests.support.server import COMMAND, environment
from tests.support.site import Reply

SECRET = "hunter2-do-not-print"
CLOSED = CLOSED_ORIGIN.removeprefix("http://")


class Report:
    def __init__(self, process):
        self.code, self.text = process.returncode, process.stdout
        assert SECRET not in process.stdout + process.stderr
        assert "Traceback" not in process.stderr

    @property
    def checks(self):
        body = json.loads(self.text)
        assert body["ok"] == (self.code == 0)
        assert all(check["fix"] for check in body["checks"] if check["state"] in ("failed", "warning"))
        return body["checks"]

    @property
    def states(self):
        return {check["name"]: check["state"] for check in self.checks}

    def __getitem__(self, name):
        return " ".join(f"{c['state']}: {c['detail']}. {c['fix']}" for c in self.checks if c["name"] == name)


@pytest.fixture
def engine():
    with Searxng() as engine:
        engine.hits = [hit("https://example.com/")]
        yield engine


@pytest.fixture
def doctor(engine, tmp_path):
    def run(*arguments, as_json=True, **settings):
        settings = {"searxng_url": engine.origin, "data_dir": tmp_path / "data"} | settings
        command = [*COMMAND, "doctor", *arguments, *["--json"] * as_json]
        return Report(
            subprocess.run(command, env=environment(**settings), cwd=tmp_path, capture_output=True, text=True)
        )

    return run


@pytest.fixture
def silent():
    """The address of a server that takes connections and never says a word."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def empty_hub(site, tmp_path):
    """An empty model cache, and a stand-in for the hub."""
    folders = dict.fromkeys(["hf_home", "hf_hub_cache", "hf_assets_cache"], tmp_path / "hub")
    return folders | {"hf_endpoint": site.origin}


class HttpProxy(socketserver.StreamRequestHandler):
    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        self.wfile.write(b"HTTP/1.1 %d No\r\n\r\n" % (403 if base64.b64encode(b"dog:right") in head else 407))


class SocksProxy(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(99)
        self.request.sendall(b"\5\2")
        if not self.request.recv(99).endswith(b"right"):
            self.request.sendall(b"\1\1")
            return
        self.request.sendall(b"\1\0")
        self.request.recv(99)
        self.request.sendall(b"\5\0\0\1" + bytes(6))


@pytest.fixture
def proxy():
    with ExitStack() as stack:

        def start(handler):
            server = stack.enter_context(socketserver.TCPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            stack.callback(server.shutdown)
            return f"127.0.0.1:{server.server_address[1]}"

        yield start


def test_a_plain_set_up_passes_and_what_is_optional_is_off(doctor, engine):
    report = doctor()
    assert report.code == 0
    assert report.states == {
        **dict.fromkeys(["settings", "source searxng", "reading", "database", "cache"], "ok"),
        **dict.fromkeys(["models", "browser", "llm", "proxy"], "off"),
    }
    assert len(engine.searches) == 1


def test_a_person_sees_each_source_and_the_fix_for_the_one_that_fails(doctor, engine):
    with Searxng() as html_only:
        html_only.hits = lambda params: Reply("Forbidden", 403)
        report = doctor(as_json=False, searxng_url=f"{engine.origin},{html_only.origin}")
    lines = [" ".join(line.split()) for line in report.text.splitlines()]
    assert report.code == 1
    assert any(line.startswith("ok source searxng-1 ") for line in lines)
    fix = lines[lines.index(next(line for line in lines if line.startswith("failed source searxng-2"))) + 1]
    assert fix.startswith("Fix: ") and "json" in fix.lower()
    assert lines[-1] == "1 of 10 checks failed."


def test_each_built_in_engine_is_told_apart_and_a_page_that_cannot_be_read_is_saved(doctor, tmp_path):
    found = {
        "url": "https://example.com/",
        "title": "Open source software",
        "text": "",
        "image": "//a.test/1",
    }
    with Engines(tmp_path) as engines:
        engines.says |= {name: [found] for name in WEB_ENGINES + NEWS_ENGINES + IMAGE_ENGINES}
        engines.says["brave web"] = pages.PROOF_OF_WORK
        report = doctor("--save-pages", "pages", as_json=False, searxng_url=None, **engines.settings)
        assert len(engines.asked("yahoo")) == 1

        engines.says |= dict.fromkeys(WEB_ENGINES, pages.PROOF_OF_WORK)
        all_blocked = doctor(searxng_url=None, **engines.settings)

    lines = [" ".join(line.split()) for line in report.text.splitlines()]
    assert report.code == 0
    assert {"warning source builtin 8 of 9 engines work", "ok yahoo 1 hits"} <= set(lines)
    assert "failed brave web a page that is not a list of results; saved as pages/brave-web.html" in lines
    assert lines[-1].startswith("No check failed, but 1 of ")
    assert [file.read_text() for file in (tmp_path / "pages").iterdir()] == [pages.PROOF_OF_WORK.body]

    assert (all_blocked.code, all_blocked.states["source builtin"]) == (1, "failed")
    [source] = [check for check in all_blocked.checks if check["name"] == "source builtin"]
    assert [part["name"] for part in source["parts"] if part["state"] == "failed"] == list(WEB_ENGINES)


def test_a_wrong_setting_is_named_without_its_value(doctor):
    report = doctor(redis_url=f"redis:/{SECRET}")
    assert (report.code, report.states) == (2, {"settings": "failed"})
    assert "REDIS_URL" in report["settings"]


def test_a_misspelt_or_unused_setting_is_a_warning(doctor, tmp_path):
    (tmp_path / ".env").write_text(
        f"API_KEY={SECRET}\nOPENAI_API_KEY={SECRET}\nBRAVE_API_KEY={SECRET}\nTAVILY_API_KEY={SECRET}\nPORT=1\n"
    )
    report = doctor()
    assert report.code == 0
    fixes = [check["fix"] for check in report.checks if check["state"] == "warning"]
    assert fixes == ["Write API_KEYS.", "Add brave to SEARCH_SOURCES."]


def test_everything_that_is_down_is_told_at_once_with_no_password(doctor):
    report = doctor(
        searxng_url=f"http://dog:{SECRET}@{CLOSED}",
        answer_base_url=f"http://dog:{SECRET}@{CLOSED}",
        redis_url=f"redis://dog:{SECRET}@{CLOSED}",
        database_url=f"postgresql://dog:{SECRET}@{CLOSED}/dogs",
        outbound_proxy=f"http://dog:{SECRET}@{CLOSED}",
        api_keys=SECRET,
    )
    assert report.code == 1
    settings = {
        "source searxng": "SEARXNG_URL",
        "llm": "ANSWER_BASE_URL",
        "redis": "REDIS_URL",
        "database": "DATABASE_URL",
        "proxy": "OUTBOUND_PROXY",
    }
    assert {name for name, state in report.states.items() if state == "failed"} == settings.keys()
    assert all(setting in report[name] for name, setting in settings.items())


@pytest.mark.slow
def test_servers_that_never_answer_are_given_up_on(doctor, silent):
    report = doctor(
        "--timeout=4",
        searxng_url=f"http://{silent}",
        answer_base_url=f"http://{silent}",
        database_url=f"postgresql://dog@{silent}/dogs",
        outbound_proxy=f"socks5://{silent}",
    )
    assert {report.states[name] for name in ("source searxng", "llm", "database", "proxy")} == {"failed"}
    assert "within 4 s" in report["proxy"]
    assert report.states["cache"] == "ok"


@pytest.mark.slow
def test_shared_stores_and_a_model_server_pass(doctor, redis, postgres):
    with ModelServer() as model:
        report = doctor(redis_url=redis.url, database_url=postgres.url, answer_base_url=model.url)
    assert report.code == 0
    assert report.states["redis"] == report.states["database"] == "ok"
    assert "ok: small-chat answers" in report["llm"]


@pytest.mark.slow
def test_a_refused_key_and_a_data_folder_that_cannot_be_made_fail(doctor, tmp_path):
    (tmp_path / "file").touch()
    with ModelServer() as model:
        model.reply = lambda asked: Status(401, f"wrong key: {SECRET}")
        report = doctor(
            anthropic_api_key=SECRET, anthropic_base_url=model.url, data_dir=tmp_path / "file/data"
        )
    assert report["llm"].startswith("failed") and "ANTHROPIC_API_KEY" in report["llm"]
    assert all(
        report[name].startswith("failed") and "DATA_DIR" in report[name] for name in ("database", "cache")
    )


@pytest.mark.parametrize(("scheme", "handler"), [("http", HttpProxy), ("socks5h", SocksProxy)])
def test_a_proxy_must_accept_the_login(doctor, proxy, scheme, handler):
    address = proxy(handler)
    assert doctor(outbound_proxy=f"{scheme}://dog:right@{address}").states["proxy"] == "ok"
    assert (
        "failed: it refuses the login" in doctor(outbound_proxy=f"{scheme}://dog:{SECRET}@{address}")["proxy"]
    )


def test_a_web_server_is_not_taken_for_a_proxy(doctor, site):
    assert "not a proxy" in doctor(outbound_proxy=site.origin)["proxy"]


def test_a_missing_browser_and_models_yet_to_be_downloaded_are_no_failure(doctor, empty_hub, site, tmp_path):
    report = doctor(render="auto", path=tmp_path, rerank="auto", hf_hub_offline=0, **empty_hub)
    assert report.code == 0
    assert "off: there is no browser" in report["browser"]
    assert {report.states[f"model {model.name}"] for model in MODELS} == {"off"}
    assert not site.requests


@pytest.mark.slow
def test_a_browser_that_works_passes_and_one_that_does_not_start_fails(doctor):
    need(shutil.which("chromium"), "needs Chromium")
    browser = {"render": "auto", "render_without_sandbox": True}
    assert "ok: Chromium" in doctor(**browser)["browser"]
    assert (
        "failed: the browser does not start"
        in doctor(browser_path=shutil.which("false"), **browser)["browser"]
    )


def test_each_model_in_model_dir_is_really_loaded(doctor, empty_hub, tmp_path):
    need(TINY.is_installed(None), "needs `lagotto models`")
    for model in (TINY, ENGLISH):
        shutil.copytree(TINY.folder(None), model.folder(tmp_path))
    (ENGLISH.folder(tmp_path) / "model.onnx").write_bytes(b"damaged")
    report = doctor(rerank="auto", model_dir=tmp_path, **empty_hub)
    expected = {TINY: "ok", MULTILINGUAL: "off"}  # the rest are damaged, or missing with no way to come
    for model in MODELS:
        assert report.states[f"model {model.name}"] == expected.get(model, "failed")
    assert "lagotto models" in report[f"model {ENGLISH.name}"]
