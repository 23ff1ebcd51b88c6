"""URLs as browsers read them: repair, resolution, identity and domain matching."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from ada_url import URL, join_url

from lagotto.errors import BadUrl

MAX_URL_LENGTH = 8192

_WEB_SCHEMES = ("http://", "https://")
_DEFAULT_PORTS = {"http": 80, "https": 443}
# `host:8080/path` has no scheme, although it looks as if it had.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_TRACKING = re.compile(
    r"(?:utm_\w+|fbclid|gclid|gclsrc|dclid|gbraid|wbraid|msclkid|yclid|twclid|ttclid|igshid|srsltid"
    r"|mc_cid|mc_eid|mkt_tok|_ga|_gl|_hsenc|_hsmi|ref_src|phpsessid|jsessionid)(?:=|$)",
    re.IGNORECASE,
)
_INDEX_FILE = re.compile(r"/(?:index\.(?:html?|php)|default\.aspx?)$")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")


def repair(text: str) -> str:
    """The URL that a person meant by `text`: trimmed, with a scheme, in canonical spelling."""
    text = text.strip()
    if len(text) > MAX_URL_LENGTH:
        raise BadUrl(f"the URL is longer than {MAX_URL_LENGTH} characters")
    if not _SCHEME.match(text):
        text = "https://" + text.removeprefix("//")
    try:
        url = URL(text).href
    except ValueError:
        raise BadUrl("not a valid URL: check its host and port") from None
    if not url.startswith(_WEB_SCHEMES):
        raise BadUrl("only http and https URLs can be read")
    return url


def resolve(base: str, reference: str) -> str | None:
    """`reference` as a browser at `base` would follow it, or None if it leads to no web page."""
    try:
        url = join_url(base, reference)
    except ValueError:
        return None
    return url if url.startswith(_WEB_SCHEMES) and len(url) <= MAX_URL_LENGTH else None


class UrlParts(NamedTuple):
    """The components of a canonical URL."""

    scheme: str
    credentials: str
    authority: str  # the host, and the port unless it is the scheme's own
    path: str
    query: str
    fragment: str

    @property
    def host(self) -> str:
        name = self.authority
        if not name.endswith("]"):  # else it is an IPv6 address with no port
            name = name.rsplit(":", 1)[0]
        return name.strip("[]").rstrip(".")

    @property
    def port(self) -> int:
        _, colon, number = self.authority.rpartition("]")[2].partition(":")
        return int(number) if colon else _DEFAULT_PORTS[self.scheme]

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def site(self) -> str:
        return self.authority.removeprefix("www.")


def split(url: str) -> UrlParts:
    """Take apart a URL that came from `repair` or `resolve`. Those are canonical, so no parser is needed."""
    url, _, fragment = url.partition("#")
    url, _, query = url.partition("?")
    scheme, _, rest = url.partition("://")
    authority, _, path = rest.partition("/")
    credentials, _, authority = authority.rpartition("@")
    return UrlParts(scheme, credentials, authority, "/" + path, query, fragment)


def without_credentials(url: str) -> str:
    """`url` fit for a log or a message, however malformed it is."""
    return re.sub(r"(?<=//)[^/?#]*@", "", url, count=1)


def is_route(fragment: str) -> bool:
    """Whether a fragment names a page of a single-page app (`#/guide`), not a place within a page."""
    return fragment.startswith(("/", "!/"))


def without_fragment(url: str) -> str:
    """`url` without its place within the page. An app's route stays, since it picks the page."""
    page, _, fragment = url.partition("#")
    return url if is_route(fragment) else page


def identity(url: str) -> str:
    """A key that the many spellings of one page share. It is for comparing, never for fetching."""
    parts = split(url)
    path = _INDEX_FILE.sub("", _ESCAPE.sub(_normalize_escape, parts.path)).rstrip("/")
    key = parts.site + path
    if parts.query:
        query = _ESCAPE.sub(_normalize_escape, parts.query)
        kept = [pair for pair in query.split("&") if pair and not _TRACKING.match(pair)]
        if kept:
            key += "?" + "&".join(sorted(kept))
    if is_route(parts.fragment):
        route = parts.fragment.partition("?")[0].strip("!/")
        if route:
            key += "#/" + route
    return key


def _normalize_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


class Domain(NamedTuple):
    """An entry of a domain list. It covers a host, its subdomains and, if given, only a path there."""

    host: str
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read any spelling: `example.com`, `*.example.com`, `https://www.example.com/blog/`, `.gov`."""
        bare = re.sub(r"^(?:site:)?(?:[a-z]+://)?[*.]*", "", text.strip(), flags=re.IGNORECASE)
        if bare.startswith("/"):
            raise BadUrl("a domain needs a host name")
        parts = split(repair("https://" + bare))
        if not re.fullmatch(r"[\w.:-]+", parts.host):  # a URL's host may also hold quotes, `;` and `*`
            raise BadUrl("a domain needs a host name, with `*` only at its start")
        return cls(parts.host.removeprefix("www."), parts.path.rstrip("*").rstrip("/"))


def domains_in(entries: Iterable[str]) -> list[Domain]:
    """The distinct domains among `entries`. What is no domain is passed over."""
    found = []
    for entry in entries:
        with suppress(BadUrl):
            found.append(Domain.parse(entry))
    return list(dict.fromkeys(found))


def covered(url: str, domains: Sequence[Domain]) -> bool:
    if not domains:
        return False
    parts = split(url)
    host, path = f".{parts.host}", f"{parts.path}/"
    return any(host.endswith(f".{domain.host}") and path.startswith(f"{domain.path}/") for domain in domains)
