"""What the service counts. /metrics shows it; no label ever holds a key, a query or a URL."""

from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

Stage = Literal["engine", "fetch", "read", "render", "rank", "answer"]

_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 150)

REGISTRY = CollectorRegistry()
REQUESTS = Histogram(
    "lagotto_request_seconds", "Whole requests", ["route", "status"], buckets=_SECONDS, registry=REGISTRY
)
STAGES = Histogram(
    "lagotto_stage_seconds", "Steps of requests", ["stage"], buckets=_SECONDS, registry=REGISTRY
)
CACHE = Counter("lagotto_cache_lookups", "Cache lookups", ["kind", "outcome"], registry=REGISTRY)
ENGINE_CALLS = Counter(
    "lagotto_engine_calls", "Calls to search engines", ["engine", "outcome"], registry=REGISTRY
)
ENGINE_UP = Gauge("lagotto_engine_up", "Whether an engine's last call worked", ["engine"], registry=REGISTRY)
QUEUE_DEPTH = Gauge("lagotto_queue_depth", "Work that waits for its turn", ["queue"], registry=REGISTRY)
WORKER_RESTARTS = Counter("lagotto_worker_restarts", "Child processes that were replaced", registry=REGISTRY)
