"""Every setting, read from the environment or `.env`. docs/settings.md is generated from this file."""

import os
import re
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    DotEnvSettingsSource,
    EnvSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from lagotto import __version__, urls
from lagotto.errors import BadUrl, SettingsError

T = TypeVar("T")

PREFIX = "LAGOTTO_"


def _items(value: Any) -> Any:
    if isinstance(value, str):
        return [item for part in value.split(",") if (item := part.strip())]
    return value


def _domain(text: str) -> str:
    try:
        urls.Domain.parse(text)
    except BadUrl:
        raise ValueError(f"{text!r} is not a domain") from None
    return text


def _host_or_network(text: str) -> str:
    if "/" in text or ":" in text:
        ip_network(text, strict=False)
        return text
    return _domain(text).lower()


def _url(*schemes: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.match(rf"(?:{'|'.join(schemes)})(?:\+\w+)?://\S+$", text):
            raise ValueError(f"must be a URL that starts with {' or '.join(s + '://' for s in schemes)}")
        return text

    return AfterValidator(check)


def _rate(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d*\s*/\s*(?:second|minute|hour|day)", text):
        raise ValueError("must read like 100/minute; the units are second, minute, hour and day")
    return text


def _contact(text: str) -> str:
    # It goes into a comment of the User-Agent, which a bracket would end.
    if not re.fullmatch(r"(?:https?://|[!-~]+@)[!-~]+", text) or re.search(r"[()\\]", text):
        raise ValueError("must be a URL or an e-mail address, in ASCII and without brackets")
    return text


Listed = Annotated[list[T], NoDecode, BeforeValidator(_items)]
Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
HttpUrl = Annotated[str, _url("http", "https")]
Rate = Annotated[str, AfterValidator(_rate)]


class Settings(BaseSettings):
    """The settings of a server or a command. Each may be given with `PREFIX`, which wins."""

    prefixed_only: ClassVar[frozenset[str]] = frozenset()  # settings whose bare names are not read

    model_config = SettingsConfigDict(
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )

    # Access
    api_keys: Listed[SecretStr] = []
    """Accepted keys. With none, and no named key, a server on loopback takes any key."""
    allow_anonymous: bool = False
    """Serve with no key beyond loopback. Without it, such a server makes a key and prints it."""
    mcp_allowed_hosts: Listed[str] = []
    """Host names besides localhost (`name`, `name:*`). Others get 421 on `/mcp`, and on keyless REST."""
    mcp_tool_prefix: str = Field("lagotto", pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")
    """`tavily` keeps prompts and allow-lists written for Tavily's MCP server working."""
    rate_limit: Rate | None = None
    """Requests for each key, such as `100/minute`."""
    monthly_credits: int | None = Field(None, ge=0)
    """Credits for each key in a calendar month (UTC)."""

    # Search
    searxng_url: Listed[HttpUrl] = Field([], repr=False)
    """One or more SearXNG instances, in order of preference."""
    search_sources: Listed[Annotated[str, Lower]] = []
    """Of `searxng`, `builtin`, `brave`, `tavily`, in order. Unset: `searxng` with a URL, else `builtin`."""
    builtin_engines: Listed[str] = []
    """Of `duckduckgo`, `yahoo`, `brave`, `bing`, `wikipedia`, `grokipedia`. Unset: the first four."""
    brave_api_key: SecretStr | None = None
    """For the `brave` source."""
    tavily_api_key: SecretStr | None = None
    """For the `tavily` source, which is used only when `SEARCH_SOURCES` lists it."""
    tavily_base_url: HttpUrl = Field("https://api.tavily.com", repr=False)
    """Where the `tavily` source is asked: hosted Tavily, or a server like it, such as another Lagotto."""
    rerank: Annotated[Literal["auto", "off"], Lower] = "auto"
    """`off` ranks by words alone and downloads no model."""
    model_dir: Path | None = None
    """A folder made by `lagotto models --to`, for machines with no network."""

    # Answers
    answer_enabled: bool = True
    """With `false`, no LLM is ever called."""
    anthropic_api_key: SecretStr | None = None
    """Claude writes answers and reports."""
    answer_base_url: HttpUrl | None = Field(None, repr=False)
    """An OpenAI-compatible server (Ollama, vLLM, llama.cpp) to use instead of Claude."""
    answer_api_key: SecretStr | None = None
    """The key for `ANSWER_BASE_URL`, if it needs one."""
    answer_model: str | None = None
    """Unset: a current Claude model, or the first model that `ANSWER_BASE_URL` lists."""
    answer_effort: Annotated[Literal["low", "medium", "high", "xhigh", "max"], Lower] = "low"
    """How hard the model thinks. With `low`, a model at `ANSWER_BASE_URL` is asked not to think."""
    answer_context: int | None = Field(None, ge=1024)
    """Tokens that the model can hold. Unset: 100,000 for Claude, 4096 for `ANSWER_BASE_URL`."""
    research_jobs: int = Field(4, gt=0)
    """Research jobs that one server runs at a time. The others wait."""
    research_keep_hours: float = Field(168, gt=0, allow_inf_nan=False)
    """How long a research job and its report are kept."""
    research_takeover_seconds: float = Field(10, ge=2, allow_inf_nan=False)
    """How long a server may be silent before its research jobs go to another, or to its successor."""

    # Fetching
    fetch_timeout: float = Field(15, gt=0, allow_inf_nan=False)
    """Seconds for one whole fetch, redirects and retries included."""
    fetch_max_bytes: int = Field(20_000_000, gt=0)
    """Decoded bytes read of one response."""
    fetch_concurrency: int = Field(128, gt=0)
    """Fetches at a time."""
    fetch_per_host: int = Field(8, gt=0)
    """Fetches at a time from one host."""
    user_agent: str = Field(f"Mozilla/5.0 (compatible; Lagotto/{__version__})", pattern=r"^[ -~]+$")
    """Sent with every page request. robots.txt rules are always read for `Lagotto`."""
    operator_contact: Annotated[str, AfterValidator(_contact)] | None = None
    """Your URL or e-mail address, added to the default `USER_AGENT`. Wikipedia may refuse those with none."""
    allow_private_networks: bool = False
    """Let callers read private, loopback and link-local addresses."""
    allowed_networks: Listed[Annotated[str, AfterValidator(_host_or_network)]] = []
    """Host names, addresses and CIDR ranges that callers may read although they are private."""
    blocked_domains: Listed[Annotated[str, AfterValidator(_domain)]] = []
    """Never fetched or returned. Each covers its subdomains."""
    outbound_proxy: Annotated[str, _url("http", "socks5", "socks5h")] | None = Field(None, repr=False)
    """For pages and the built-in source. `HTTP_PROXY` and `HTTPS_PROXY` are ignored for callers' URLs."""
    ssl_cert_file: FilePath | None = None
    """CA certificates for every outbound client, in place of the system's."""
    crawl_max_limit: int = Field(1000, gt=0)
    """The most pages of one crawl or map."""
    render: Annotated[Literal["auto", "never"], Lower] = "auto"
    """`auto` renders script-built pages when the `browser` extra and Chrome or Chromium are installed."""
    render_without_sandbox: bool = False
    """Render even where the browser's sandbox cannot start, as under root."""
    browser_path: FilePath | None = None
    """Chrome or Chromium, if it is not in a usual place."""

    # Storage
    data_dir: Path = Field(default_factory=lambda: user_data_path("lagotto", appauthor=False))
    """Holds the cache and the database. Unset: the platform's folder for user data."""
    cache_max_mb: int = Field(1024, ge=0)
    """The size of the cache in `DATA_DIR`. 0 turns caching off."""
    redis_url: Annotated[str, _url("redis", "rediss", "unix")] | None = Field(None, repr=False)
    """Redis or Valkey, to share the cache, rate limits and back-off between replicas."""
    database_url: Annotated[str, _url("postgresql", "postgres", "sqlite")] | None = Field(None, repr=False)
    """PostgreSQL, to share keys, usage and research jobs between replicas. Unset: SQLite in `DATA_DIR`."""

    # Capacity
    workers: int | None = Field(None, gt=0)
    """Processes that read pages. Unset: one for each CPU that this container may use, and at least two."""
    worker_max_mb: int = Field(2048, ge=256)
    """The memory of one process that reads pages or matches words."""
    max_active_requests: int = Field(128, gt=0)
    """Requests at work at a time. As many again may wait; the rest get 503."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[Any, ...]:
        def bare_names() -> dict[str, Any]:
            given = dotenv_settings() | env_settings()
            return {name: value for name, value in given.items() if name not in cls.prefixed_only}

        prefixed_variables = EnvSettingsSource(settings_cls, env_prefix=PREFIX)
        prefixed_lines = DotEnvSettingsSource(
            settings_cls, env_prefix=PREFIX, dotenv_filtering="match_prefix"
        )
        return init_settings, prefixed_variables, prefixed_lines, bare_names

    @property
    def sources(self) -> list[str]:
        return list(self.search_sources) or ["searxng" if self.searxng_url else "builtin"]

    @model_validator(mode="after")
    def _expand_data_dir(self) -> Self:
        self.data_dir = self.data_dir.expanduser()
        return self

    @model_validator(mode="after")
    def _add_contact_to_user_agent(self) -> Self:
        if self.operator_contact and "user_agent" not in self.model_fields_set:
            link_mark = "+" if "://" in self.operator_contact else ""
            self.user_agent = f"{self.user_agent.removesuffix(')')}; {link_mark}{self.operator_contact})"
        return self


class EmbeddedSettings(Settings):
    """The settings inside someone else's program or project, where some bare names are the host's own."""

    prefixed_only = frozenset(
        {"database_url", "redis_url", "workers", "render"}
        # Only a server heeds these, so a host's values for them could do nothing but fail.
        | {"api_keys", "allow_anonymous", "rate_limit", "monthly_credits", "max_active_requests"}
    )


def _check_lines(file: Path, kind: type[Settings]) -> None:
    """The library skips a line that it cannot parse, and that line may be the one that sets the keys."""
    if not file.is_file():
        return
    with file.open(encoding="utf-8-sig") as lines:
        broken = " ".join(line.original.string for line in parse_stream(lines) if line.error)
    ours = {PREFIX + name.upper() for name in kind.model_fields}
    ours |= {name.upper() for name in kind.model_fields.keys() - kind.prefixed_only}
    for name in re.findall(r"\w+", broken.upper()):
        if name in ours:
            raise SettingsError(f"{name}: its line in .env must read NAME=value, with quotes closed")


def load_settings(kind: type[Settings] = Settings, /, **overrides: Any) -> Settings:
    """The settings in force. A wrong one is named in one line, without its value, which may be a secret."""
    if unknown := overrides.keys() - kind.model_fields.keys():
        raise SettingsError(f"no such setting: {', '.join(sorted(unknown))}")
    try:
        _check_lines(Path(".env"), kind)
        return kind(**overrides)
    except UnicodeError:
        raise SettingsError(".env is not UTF-8 text: save it again as UTF-8") from None
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        if not fault["loc"]:
            raise SettingsError(message) from None
        raise SettingsError(f"{_as_given(str(fault['loc'][0]))}: {message}") from None


def _as_given(setting: str) -> str:
    """The name under which the user will find a setting."""
    prefixed = PREFIX + setting.upper()
    given = {name.upper() for name in [*os.environ, *dotenv_values(".env", encoding="utf-8-sig")]}
    return prefixed if prefixed in given else setting.upper()
