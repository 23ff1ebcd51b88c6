"""`lagotto doctor`: tries every part for real, side by side, and tells what is wrong and what mends it."""

import asyncio
import difflib
from collections.abc import Awaitable, Iterator
from pathlib import Path
from typing import Protocol

from dotenv import dotenv_values
from msgspec.structs import replace

from lagotto.context import RequestContext
from lagotto.errors import LagottoError
from lagotto.llm import LLM
from lagotto.ranking import Ranker
from lagotto.reading.pool import ReaderPool
from lagotto.runtime.health import Health
from lagotto.settings import PREFIX, Settings
from lagotto.sources import FallbackSource, unused_settings
from lagotto.store.stores import Stores
from lagotto.web.access import Web

_GRACE_SECONDS = 1  # a part that meets the deadline itself gives the better reason


class EngineParts(Protocol):
    """The parts of the engine that are examined."""

    settings: Settings
    sources: FallbackSource
    llm: LLM | None
    ranker: Ranker
    readers: ReaderPool
    stores: Stores
    web: Web


async def examine(parts: EngineParts, seconds: float, pages_folder: Path | None = None) -> list[Health]:
    """No model is downloaded. Each source or built-in engine gets one search, and the LLM one short prompt.

    The pages of engines that cannot be read are saved in `pages_folder`.
    """
    context = RequestContext.with_timeout(seconds)

    async def bounded(name: str, check: Awaitable[Health | list[Health]], usual_fix: str) -> list[Health]:
        try:
            async with asyncio.timeout(context.time_left + _GRACE_SECONDS):
                found = await check
        except TimeoutError:
            found = Health(name, "failed", f"no answer within {seconds:g} s", usual_fix)
        except LagottoError as error:
            found = Health.of_error(name, error, usual_fix)
        except Exception as error:  # the other findings still count; its text could hold a secret
            found = Health(name, "failed", f"unexpected {type(error).__name__}", usual_fix)
        return found if isinstance(found, list) else [found]

    groups = await asyncio.gather(
        bounded(
            "sources",
            _check_sources(parts.sources, context, pages_folder),
            "check SEARCH_SOURCES and the network",
        ),
        bounded("reading", parts.readers.check(context), "raise WORKER_MAX_MB, or reinstall Lagotto"),
        bounded("models", parts.ranker.check(context), "run `lagotto models`"),
        bounded("browser", parts.web.browser.check(context), "reinstall it, or set RENDER=never"),
        bounded("llm", _llm(parts, context), "check ANSWER_MODEL and its server, or raise --timeout"),
        bounded("database", parts.stores.check_database(), "check DATABASE_URL, or the disk under DATA_DIR"),
        bounded("cache", parts.stores.check_cache(), "check REDIS_URL, or the disk under DATA_DIR"),
        bounded("proxy", parts.web.check_proxy(), "check OUTBOUND_PROXY's scheme, host and port"),
    )
    findings = list(_settings(parts.settings))
    for group in groups:
        findings += group
    return [replace(finding, fix=_as_sentence(finding.fix)) for finding in findings]


def _as_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}." if text else ""


def _settings(settings: Settings) -> Iterator[Health]:
    """Only names are told: a value may be a secret."""
    chosen = sorted(name.upper() for name in settings.model_fields_set - {"data_dir"})
    yield Health("settings", "ok", f"set: {', '.join(chosen)}" if chosen else "the defaults")
    known = [name.upper() for name in Settings.model_fields]
    for name in dotenv_values(".env", encoding="utf-8-sig"):
        bare = name.upper().removeprefix(PREFIX)
        # The file may be shared with other programs, so only a near miss is taken for a slip.
        if bare not in known and (meant := difflib.get_close_matches(bare, known, 1, 0.88)):
            yield Health("settings", "warning", f"{name} in .env is no setting", f"write {meant[0]}")
    for name, source in unused_settings(settings).items():
        yield Health("settings", "warning", f"{name} is not used", f"add {source} to SEARCH_SOURCES")


async def _check_sources(
    sources: FallbackSource, context: RequestContext, pages_folder: Path | None
) -> list[Health]:
    findings = []
    for health in await sources.check(context, pages_folder):
        if not (health.ok or health.fix):
            health = replace(health, fix="check that it is running, and that this machine can reach it")
        findings.append(replace(health, name=f"source {health.name}"))
    return findings


async def _llm(parts: EngineParts, context: RequestContext) -> Health:
    if parts.llm:
        return Health("llm", "ok", f"{await parts.llm.check(context)} answers")
    step = "ANTHROPIC_API_KEY or ANSWER_BASE_URL" if parts.settings.answer_enabled else "ANSWER_ENABLED=true"
    return Health("llm", "off", "answers and reports quote their sources", f"set {step}")
