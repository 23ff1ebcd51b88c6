"""Lagotto: a self-hosted web search API for AI agents."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lagotto.client import AsyncLagotto, Lagotto

__version__ = "0.1.0"
__all__ = ["AsyncLagotto", "Lagotto", "__version__"]


def __getattr__(name: str) -> Any:
    # Imported on need, since reading workers and `lagotto --help` import this package too.
    if name in ("AsyncLagotto", "Lagotto"):
        from lagotto import client

        return getattr(client, name)
    raise AttributeError(f"module 'lagotto' has no attribute {name!r}")
