"""Keeps web pages from using a server that takes no key, whether by DNS rebinding or by a plain form post."""

import re
from collections.abc import Iterable, Mapping

from lagotto.errors import Forbidden, WrongHost

_LOCAL = re.compile(r"(?:localhost\.?|127(?:\.\d{1,3}){3}|0\.0\.0\.0|\[::1\])(?::\d+)?")


class HostRule:
    """The names to which this server answers, in a request's Host and Origin."""

    def __init__(self, allowed: Iterable[str]) -> None:
        self._allowed = {_authority(entry).removesuffix(":*") for entry in allowed}

    def check(self, headers: Mapping[str, str]) -> None:
        host = headers.get("host", "localhost").lower()
        if not self._allows(host):
            raise WrongHost(f"This server does not answer to {host[:100]!r}: add it to MCP_ALLOWED_HOSTS.")
        origin = headers.get("origin")
        if origin and not self._allows(_authority(origin)):
            raise Forbidden(f"Pages from {origin[:100]!r} may not call this server; see MCP_ALLOWED_HOSTS.")

    def _allows(self, authority: str) -> bool:
        name = re.sub(r":\d+$", "", authority)
        return bool(_LOCAL.fullmatch(authority)) or not self._allowed.isdisjoint((authority, name, "*"))


def _authority(text: str) -> str:
    return text.lower().rpartition("://")[2].rstrip("/")
