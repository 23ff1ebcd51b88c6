"""`lagotto doctor`'s trial of one built-in engine."""

import asyncio
from pathlib import Path

from lagotto.context import RequestContext
from lagotto.runtime.health import Health
from lagotto.sources.base import PROBE_TEXT, SourceError
from lagotto.sources.builtin.engine import SearchEngine
from lagotto.sources.builtin.relevance import match_keywords
from lagotto.sources.builtin.session import BLOCKED_FIX
from lagotto.sources.query import SearchQuery


async def check_engine(engine: SearchEngine, context: RequestContext, pages_folder: Path | None) -> Health:
    """The engine is asked even if it rests, since the point is to see how it answers now."""
    query = SearchQuery(PROBE_TEXT, category=engine.category)
    try:
        hits = await engine.breaker.call(query, lambda: engine.search(query), context)
    except SourceError as error:
        detail, fix = error.reason, error.fix or BLOCKED_FIX
        if error.page and pages_folder:
            file = pages_folder / f"{engine.name.replace(' ', '-')}.html"
            detail += "; " + await asyncio.to_thread(_save, error.page, file)
        return Health(engine.name, "failed", detail, fix)

    if not hits:
        return Health(engine.name, "failed", "a plain search found nothing", BLOCKED_FIX)
    if not match_keywords(query, hits).is_on_topic:
        return Health(engine.name, "failed", "its hits have nothing to do with the query", BLOCKED_FIX)
    return Health(engine.name, "ok", f"{len(hits)} hits")


def _save(page: bytes, file: Path) -> str:
    """Returns what happened, in words."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(page)
    except OSError as error:
        return f"it could not be saved as {file}: {error.strerror}"
    return f"saved as {file}"
