import json
import subprocess

import pytest

from tests.support.searxng import hit
from tests.support.server import COMMAND, environment
from tests.support.site import article


def lagotto(*arguments, **settings):
    return subprocess.run(
        [*COMMAND, *arguments], env=environment(**settings), capture_output=True, text=True, timeout=60
    )


def test_search_prints_for_a_person_or_as_json(searxng, site):
    url = site.add("/", article("Otters", "Sea otters hold hands."))
    searxng.hits = [hit(url, "About otters")]
    printed = lagotto("search", "sea", "otters", searxng_url=searxng.origin).stdout
    assert printed.startswith(f"1. About otters\n{url}  score ")
    assert "hold hands" in printed
    ended = lagotto("search", "otters", "--json", "--set", "include_usage=true", searxng_url=searxng.origin)
    assert json.loads(ended.stdout)["usage"] == {"credits": 1}


def test_extract_prints_the_page_and_fails_for_a_failed_one(site):
    ended = lagotto("extract", site.add("/", article("Otters", "They float.")), site.url("/gone"))
    assert "# Otters\n\nThey float." in ended.stdout
    assert ended.returncode == 1
    assert "404" in ended.stderr


def test_output_is_utf8_where_the_system_would_pick_a_code_page(site):
    assert "富士山" in lagotto("extract", site.add("/", article("富士山")), pythonioencoding="cp1252").stdout


def test_auto_parameters_may_pick_what_the_command_left_open(searxng):
    arguments = ("search", "otter news", "--json", "--set", "auto_parameters=true")
    printed = lagotto(*arguments, searxng_url=searxng.origin).stdout
    assert json.loads(printed)["auto_parameters"]["topic"] == "news"


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_page_cannot_drive_the_terminal(site, flags):
    url = site.add(
        "/", "Some text. " * 99 + "\x1b]0;title\x07 \x9b31m end", content_type="text/plain; charset=utf-8"
    )
    printed = lagotto("extract", url, *flags).stdout
    assert "end" in printed
    assert not set(printed) & set("\x1b\x07\x9b")


@pytest.mark.parametrize(
    ("arguments", "settings", "code", "said"),
    [
        (["search", "x", "--depth", "deep"], {}, 2, "search_depth: must be"),
        (["search", "x", "--set", "colour=red"], {}, 2, "max_results"),
        (["search", "x"], {"fetch_timeout": "soon"}, 2, "FETCH_TIMEOUT"),
        (["search", "x"], {}, 1, "SEARXNG_URL"),
    ],
)
def test_an_error_is_one_line_with_an_exit_code(arguments, settings, code, said):
    ended = lagotto(*arguments, **settings)
    assert (ended.returncode, ended.stdout) == (code, "")
    assert said in ended.stderr.splitlines()[-1]
    assert "Traceback" not in ended.stderr


def test_help_loads_none_of_the_engine():
    ended = lagotto("--help", pythonprofileimporttime=1)
    assert all(name in ended.stdout for name in ("search", "extract", "crawl", "map", "research", "doctor"))
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pydantic", "asyncio", "rich"}
