"""`lagotto keys`."""

import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from lagotto.cli.common import reporting_errors, show, show_json, warn

if TYPE_CHECKING:
    from lagotto.operations.accounts.named_keys import NamedKeys
    from lagotto.store.keys import ApiKey

T = TypeVar("T")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

app = typer.Typer(
    help="Manage named keys. Use the server's DATA_DIR or DATABASE_URL; it needs no restart.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="Whose key it is.")],
    rate_limit: Annotated[str | None, typer.Option(help="Such as 100/minute. Unset: RATE_LIMIT.")] = None,
    monthly_credits: Annotated[int | None, typer.Option(help="Unset: MONTHLY_CREDITS.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once. From then on, the server takes no request without a key."""
    key, secret = _run(lambda keys: keys.add(name, rate_limit=rate_limit, monthly_credits=monthly_credits))
    if as_json:
        show_json({"key": secret, **_describe(key)})
    else:
        show(secret)
        warn(f"This is the key of {key.name}. Keep it now: only its hash is stored.")


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """Show the named keys, and the credits that each has used this month."""
    rows = [_describe(key) | {"used": used} for key, used in _run(lambda keys: keys.with_credits())]
    if as_json:
        show_json(rows)
    elif rows:
        _show_table(rows)
    else:
        show("No named keys. `lagotto keys add NAME` makes one.")


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The key's name, or the key itself.")], as_json: AsJson = False
) -> None:
    """End a key. The server goes on asking for keys, even if this was the last one."""
    key = _run(lambda keys: keys.revoke(name))
    if as_json:
        show_json(_describe(key))
    else:
        show(f"Revoked the key of {key.name}.")


def _run(work: Callable[["NamedKeys"], Awaitable[T]]) -> T:
    import asyncio
    import logging

    from lagotto.operations.accounts.named_keys import NamedKeys
    from lagotto.settings import load_settings
    from lagotto.store.database import Database

    async def in_database() -> T:
        database = Database(load_settings())
        try:
            return await work(NamedKeys(database))
        finally:
            await database.aclose()

    logging.getLogger("lagotto.store").disabled = True  # it would only repeat the error
    with reporting_errors():
        return asyncio.run(in_database())


def _describe(key: "ApiKey") -> dict[str, Any]:
    return {
        "name": key.name,
        "id": key.owner,
        "created": _timestamp(key.created),
        "revoked": key.revoked and _timestamp(key.revoked),
        "rate_limit": key.rate_limit,
        "monthly_credits": key.monthly_credits,
    }


def _timestamp(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def _show_table(rows: list[dict[str, Any]]) -> None:
    lines = [[heading.replace("_", " ").upper() for heading in rows[0]]]
    lines += [["-" if value is None else str(value) for value in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        show("  ".join(map(str.ljust, line, widths)).rstrip())
