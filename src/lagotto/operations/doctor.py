"""Tries every part for real, side by side, and tells what is wrong and what mends it."""

import asyncio
import difflib
from collections.abc import Awaitable, Iterator
from contextlib import aclosing
from typing import Literal, Protocol
from urllib.parse import urlsplit

from dotenv import dotenv_values
from msgspec import Struct

from lagotto.errors import LagottoError, Unavailable
from lagotto.llm import LLM
from lagotto.ranking.models import MODELS, MULTILINGUAL, Model
from lagotto.ranking.neural import Neural
from lagotto.ranking.worker import NoModel
from lagotto.reading.pool import ReaderPool
from lagotto.settings import Settings
from lagotto.sources import Chain
from lagotto.store.stores import Stores
from lagotto.types import Deadline, ReadOptions
from lagotto.web.access import Web

_GRACE_SECONDS = 1  # a part that meets the deadline itself gives the better reason
_QUESTION = "Which dog finds truffles?"
_ANSWER = "The Lagotto Romagnolo is a dog that is bred to find truffles in the woods of northern Italy."
_ASIDE = "The invoice is due on the last working day of the month."
_NOT_A_PROXY = (400, 404, 405, 501)  # what web servers say to CONNECT

State = Literal["ok", "off", "warning", "failed"]  # `off` is something optional that is not there


class Finding(Struct, frozen=True):
    name: str
    state: State
    detail: str
    fix: str = ""


class Parts(Protocol):
    settings: Settings
    chain: Chain
    llm: LLM | None
    readers: ReaderPool
    stores: Stores
    web: Web


async def examine(parts: Parts, seconds: float) -> list[Finding]:
    """No model is downloaded. Each source gets one search, and the LLM one short prompt."""
    settings, deadline = parts.settings, Deadline.after(seconds)

    async def bounded(name: str, check: Awaitable[list[Finding]], fix: str) -> list[Finding]:
        try:
            async with asyncio.timeout(deadline.left + _GRACE_SECONDS):
                return await check
        except TimeoutError:
            return [Finding(name, "failed", f"no answer within {seconds:g} s", fix)]
        except (LagottoError, NoModel) as error:
            return [_explained(name, str(error), fix)]
        except Exception as error:  # the other findings still count; its text could hold a secret
            return [Finding(name, "failed", f"unexpected {type(error).__name__}", fix)]

    async with aclosing(Neural(1, settings.model_dir, settings.ssl_cert_file)) as neural:
        models = [(f"model {model.name}", _model(neural, model, settings)) for model in MODELS]
        groups = await asyncio.gather(
            bounded("sources", _sources(parts.chain, deadline), "Check SEARCH_SOURCES and the network."),
            bounded(
                "reading", _reading(parts.readers, deadline), "Raise WORKER_MAX_MB, or reinstall Lagotto."
            ),
            *(bounded(*model, "Run `lagotto models`.") for model in models if settings.rerank != "off"),
            bounded("browser", _browser(parts, deadline), "Reinstall it, or set RENDER=never."),
            bounded("llm", _llm(parts, deadline), "Check ANSWER_MODEL and its server, or raise --timeout."),
            bounded("database", _database(parts), "Check DATABASE_URL, or the disk under DATA_DIR."),
            bounded("cache", _cache(settings), "Check REDIS_URL, or the disk under DATA_DIR."),
            bounded(
                "proxy", _proxy(settings.outbound_proxy), "Check OUTBOUND_PROXY's scheme, host and port."
            ),
        )
    return [*_settings(settings), *(finding for group in groups for finding in group)]


def _explained(name: str, message: str, usual_fix: str = "", state: State = "failed") -> Finding:
    """The parts' messages read `cause: step`."""
    cause, _, step = message.partition(": ")
    return Finding(name, state, cause, f"{step[0].upper()}{step[1:].rstrip('.')}." if step else usual_fix)


def _settings(settings: Settings) -> Iterator[Finding]:
    """Only names are told: a value may be a secret."""
    chosen = sorted(name.upper() for name in settings.model_fields_set - {"data_dir"})
    yield Finding("settings", "ok", f"set: {', '.join(chosen)}" if chosen else "the defaults")
    known = [name.upper() for name in Settings.model_fields]
    for name in dotenv_values(".env", encoding="utf-8-sig"):
        # The file may be shared with other programs, so only a near miss is taken for a slip.
        if name.upper() not in known and (meant := difflib.get_close_matches(name.upper(), known, 1, 0.88)):
            yield Finding("settings", "warning", f"{name} in .env is no setting", f"Write {meant[0]}.")
    for name, source in (("searxng_url", "searxng"), ("brave_api_key", "brave")):
        if getattr(settings, name) and source not in settings.sources:
            yield Finding(
                "settings", "warning", f"{name.upper()} is not used", f"Add {source} to SEARCH_SOURCES."
            )
    if settings.rerank == "off":
        yield Finding("models", "off", "ranking is by words alone", "Set RERANK=auto.")


async def _sources(chain: Chain, deadline: Deadline) -> list[Finding]:
    usual_fix = "Check that it is running, and that this machine can reach it."
    return [
        Finding(f"source {check.name}", "ok", check.detail)
        if check.ok
        else Finding(f"source {check.name}", "failed", check.detail, check.fix or usual_fix)
        for check in await chain.check(deadline)
    ]


async def _reading(readers: ReaderPool, deadline: Deadline) -> list[Finding]:
    page = f"<title>Dogs</title><article><p>{_ANSWER}</p><p>{_ASIDE}</p></article>".encode()
    url = "https://example.com/"  # only names the page: nothing is fetched
    document = await readers.read(page, "text/html", url, ReadOptions(), cut=False, deadline=deadline)
    if _ANSWER not in document.content:
        raise Unavailable("a worker lost the text of a sample page")
    return [Finding("reading", "ok", f"a sample page was read; up to {readers.size} workers")]


async def _model(neural: Neural, model: Model, settings: Settings) -> list[Finding]:
    from huggingface_hub import constants

    name = f"model {model.name}"
    if neural.state(model) != "absent":
        answer, aside = await neural.compare(model, _QUESTION, [_ANSWER, _ASIDE])
        if not answer > aside:
            raise Unavailable("it loads, but its scores make no sense")
        return [Finding(name, "ok", "loads and ranks")]
    if settings.model_dir and not any(other.is_installed(settings.model_dir) for other in MODELS):
        raise Unavailable("MODEL_DIR holds no model: fill it with `lagotto models --to DIR`")
    if not constants.HF_HUB_OFFLINE:
        fix = f"`lagotto models` fetches it now ({model.megabytes} MB)."
        return [Finding(name, "off", "downloaded at first need", fix)]
    state: State = "off" if model is MULTILINGUAL else "failed"
    return [
        Finding(name, state, "not on disk, and HF_HUB_OFFLINE is set", "Run `lagotto models` without it.")
    ]


async def _browser(parts: Parts, deadline: Deadline) -> list[Finding]:
    ok, detail = await parts.web.browser.check(deadline)
    if ok:
        return [Finding("browser", "ok", detail)]
    absent = detail.startswith("there is no browser") and not parts.settings.browser_path
    off = absent or parts.settings.render == "never"
    return [_explained("browser", detail, "Set RENDER=never.", "off" if off else "failed")]


async def _llm(parts: Parts, deadline: Deadline) -> list[Finding]:
    if parts.llm:
        return [Finding("llm", "ok", f"{await parts.llm.check(deadline)} answers")]
    step = "ANTHROPIC_API_KEY or ANSWER_BASE_URL" if parts.settings.answer_enabled else "ANSWER_ENABLED=true"
    return [Finding("llm", "off", "answers and reports quote their sources", f"Set {step}.")]


async def _database(parts: Parts) -> list[Finding]:
    """A write, since a full disk or a wrong owner stops no read."""
    await parts.stores.database.write(lambda sql: sql("UPDATE lagotto_version SET version_num = version_num"))
    place = "at DATABASE_URL" if parts.settings.database_url else f"in {parts.settings.data_dir}"
    return [Finding("database", "ok", f"can be written, {place}")]


async def _cache(settings: Settings) -> list[Finding]:
    # Stores of its own, so that a database that hangs does not hold this check up.
    async with aclosing(Stores(settings.model_copy(update={"database_url": None}))) as stores:
        checks = [check for check in await stores.check() if check.name != "database"]
    place = "at REDIS_URL" if settings.redis_url else f"in {settings.data_dir}"
    findings = [
        Finding(check.name, "ok", f"can be written, {place}")
        if check.ok
        else _explained(check.name, check.fix, "Check REDIS_URL or DATA_DIR.")
        for check in checks
    ]
    if not settings.cache_max_mb:
        findings.append(Finding("cache", "off", "nothing is cached", "Unset CACHE_MAX_MB."))
    return findings


async def _proxy(url: str | None) -> list[Finding]:
    """Ask the proxy for a tunnel to itself, which involves no other host. It may refuse, after the login."""
    from python_socks import ProxyError
    from python_socks.async_.asyncio import Proxy

    if not url:
        return [Finding("proxy", "off", "pages are fetched directly")]
    try:
        address = urlsplit(url)
        proxy = Proxy.from_url(url.replace("socks5h://", "socks5://", 1))
        (await proxy.connect(address.hostname or "", address.port or 0)).close()
    except ProxyError as error:
        if error.error_code == 407 or (error.error_code is None and "authentication" in str(error)):
            raise Unavailable("it refuses the login: check OUTBOUND_PROXY's user and password") from None
        if error.error_code is None or error.error_code in _NOT_A_PROXY:
            raise Unavailable("what answers there is not a proxy of that kind") from None
    except ValueError:
        raise Unavailable(
            "its address cannot be read: write it as SCHEME://USER:PASSWORD@HOST:PORT"
        ) from None
    except OSError:
        raise Unavailable("it cannot be reached") from None
    return [Finding("proxy", "ok", "answers, and lets us in")]
