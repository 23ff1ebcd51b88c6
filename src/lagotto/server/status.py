"""For operators and load balancers: /health, /ready and /metrics."""

import asyncio
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import Response

from lagotto import __version__, metrics
from lagotto.context import RequestContext
from lagotto.errors import LagottoError
from lagotto.runtime.health import Health
from lagotto.server.bodies import json_response
from lagotto.server.service import Service, bearer_key

_PROBE_SECONDS = 2
_SOURCE_STATES = {"failed": "failing", "warning": "degraded"}  # where /health has words of its own


async def health(request: Request) -> Response:
    """Alive. A caller that may use the server also sees the state of its sources and models."""
    service: Service = request.app.state.service
    state: dict[str, Any] = {
        "status": "ok",
        "version": __version__,
        "needs_key": not service.engine.accounts.keyless,
    }
    try:
        await service.identify(request, bearer_key(request))
    except LagottoError:
        return json_response(state)
    engine = service.engine
    models = {model.name: model.detail for model in engine.ranker.health()}
    sources = [_source_json(source) for source in engine.sources.health()]
    return json_response(state | {"sources": sources, "models": models})


def _source_json(source: Health) -> dict[str, Any]:
    return _state_json(source) | {"engines": [_state_json(engine) for engine in source.parts]}


def _state_json(part: Health) -> dict[str, Any]:
    state = _SOURCE_STATES.get(part.state, part.state)
    fields: dict[str, Any] = {"name": part.name, "state": state, "reason": part.detail or None}
    if part.retry_in is not None:
        fields["retry_in"] = part.retry_in
    return fields


async def ready(request: Request) -> Response:
    """Able to search. Stores are only reported, since requests are served without them."""
    service: Service = request.app.state.service
    sources, stores = await asyncio.gather(
        service.engine.sources.ready(RequestContext.with_timeout(_PROBE_SECONDS)), _check_stores(service)
    )
    needed = {"sources": sources, "keys": service.engine.accounts.ready}
    ok = all(needed.values())
    return json_response({"ready": ok, "checks": needed | stores}, 200 if ok else 503)


async def _check_stores(service: Service) -> dict[str, bool]:
    try:
        async with asyncio.timeout(_PROBE_SECONDS):
            return {check.name: check.ok for check in await service.engine.stores.check()}
    except TimeoutError:
        return {"stores": False}


async def scrape(request: Request) -> Response:
    return Response(generate_latest(metrics.REGISTRY), media_type=CONTENT_TYPE_LATEST)
