"""Finding the runnable examples in Markdown.

Runnable are `python` and `js` blocks, `json` blocks that hold "mcpServers", and those commands of a shell
block that use Lagotto rather than install or start it. A Python block with no import continues the last one,
or starts with Tavily's `client`. `<!-- not run: why -->` above a block leaves it out.
"""

import json
import re
import shlex
from dataclasses import dataclass

from markdown_it import MarkdownIt

_LAUNCHER = r"(?:uv run |uvx --from \S+ |\.venv/bin/)?lagotto\b"
_SETTINGS = r"(?:[A-Z_]+=\S*\s+)*"
_VERBS = "search|extract|crawl|map|research|keys|doctor|--help|--version"
_USES_LAGOTTO = re.compile(rf"{_SETTINGS}(?:curl |tvly |{_LAUNCHER} (?:{_VERBS}))")
_PLACEHOLDER = re.compile(r"<(?!key>|repository-url>)[a-z][\w -]*>")
_URL = re.compile(r"https?://[\w.:-]*\w")
_NO_SCHEME = re.compile(r"(?<![/\w.@])(?=(?:localhost|127\.0\.0\.1):\d)")
_CLIENT = 'import tavily\nclient = tavily.TavilyClient("<key>", api_base_url="http://localhost:8000")\n'
_KINDS = {"py": "python", "javascript": "js", "bash": "sh", "shell": "sh", "console": "sh"}


@dataclass
class Example:
    kind: str  # python, js, sh or mcp
    code: str  # for mcp, one server's entry as JSON
    line: int
    section: str


def examples_in(markdown):
    section, python, tokens = "", _CLIENT, MarkdownIt().parse(markdown)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if before and before.type == "heading_open":
            section = token.content
        if token.type != "fence" or (before and before.content.startswith("<!-- not run:")):
            continue
        language, code = token.info.strip().partition(" ")[0], token.content
        if language == "console":
            code = "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n)", code, re.MULTILINE))
        found = []
        match _KINDS.get(language, language):
            case "python":
                python = code if re.search(r"^(?:import|from) ", code, re.MULTILINE) else python + code
                found = [("python", python)]
            case "js":
                found = [("js", code)]
            case "json" if '"mcpServers"' in code:
                found = [("mcp", json.dumps(entry)) for entry in json.loads(code)["mcpServers"].values()]
            case "sh":
                found = _in_shell(code)
        yield from (Example(kind, text, token.map[0] + 1, section) for kind, text in found)


def pointed_at(code, server, searxng, site):
    """The code with stand-ins for its addresses, and this environment's `lagotto` for any way to start it."""

    def stand_in(match):
        if re.fullmatch(r"https?://(?:[\w-]+\.)*example\.(?:com|org|net)", match[0]):
            return site
        if re.search(r"searxng_url\W+\Z", match.string[: match.start()], re.IGNORECASE):
            return searxng
        ours = re.fullmatch(r"http://(?:localhost|127\.0\.0\.1):80[08]0", match[0])  # 8080 is Compose's proxy
        assert ours, f"nothing stands in for {match[0]}: use example.com, or mark the block as not run"
        return server

    assert not re.search("search_sources", code, re.IGNORECASE), "this could reach real engines: mark it"
    code = _URL.sub(stand_in, _NO_SCHEME.sub("http://", code))
    return re.sub(_LAUNCHER, "lagotto", code).replace("<key>", "a-key")


def _in_shell(code):
    commands = [command for command in _commands(code) if not _PLACEHOLDER.search(command)]
    found = [("mcp", _claude_entry(command)) for command in commands if command.startswith("claude mcp add ")]
    if any(map(_USES_LAGOTTO.match, commands)):
        kept = [c for c in commands if _USES_LAGOTTO.match(c) or re.fullmatch(r"export .*|\w+=\S+", c)]
        found.append(("sh", "\n".join(kept)))
    return found


def _commands(code):
    command = ""
    for line in code.splitlines(keepends=True):
        command += line
        try:
            shlex.split(command, comments=True)
        except ValueError:  # a quotation goes on
            continue
        if not command.rstrip().endswith(("\\", "|", "&&")):
            yield command.strip()
            command = ""


def _claude_entry(command):
    """What `claude mcp add` would write into its configuration."""
    words = shlex.split(command.replace("\\\n", " "), comments=True)[3:]
    end = words.index("--") if "--" in words else len(words)

    def values(separator, *flags):
        pairs = (words[at + 1].split(separator, 1) for at in range(end) if words[at] in flags)
        return {name: value.strip() for name, value in pairs}

    if end < len(words):
        return json.dumps(
            {"command": words[end + 1], "args": words[end + 2 :], "env": values("=", "-e", "--env")}
        )
    assert re.search(r"(?:--transport|-t) http\b", command), "a URL needs --transport http"
    [url] = filter(_URL.match, words)
    return json.dumps({"url": url, "headers": values(":", "-H", "--header")})
