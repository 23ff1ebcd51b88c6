"""The playground's routes, with no browser."""

import pytest

from lagotto.server.playground.markdown import MAX_CHARS


def test_the_pages_may_load_nothing_from_elsewhere(server):
    for path in ("/", "/docs", "/playground/art/dog.svg"):
        policy = dict(
            part.split(None, 1)
            for part in server.http.get(path).headers["content-security-policy"].split(";")
        )
        assert policy["default-src"] == "'none'"
        assert {sources for name, sources in policy.items() if name.endswith("-src")} == {"'none'", "'self'"}


@pytest.mark.parametrize("name", ["nothing.js", "js", "%2e%2e/markdown.py", "..%2f..%2fapp.py"])
def test_only_the_playgrounds_own_files_are_served(server, name):
    assert server.http.get(f"/playground/{name}").status_code == 404


def test_the_reference_with_a_slash_leads_to_where_its_files_resolve(server):
    assert server.http.get("/docs/", follow_redirects=True).url == f"{server.url}/docs"


def test_markdown_past_the_limits_is_refused(server):
    assert server.post("/playground/markdown", texts=["a" * MAX_CHARS]).status_code == 413
    assert server.post("/playground/markdown", texts=[""] * MAX_CHARS).status_code == 413
    padded_table = "|a" * 250 + "\n" + "|-" * 250 + "\n" + "b\n" * 250 + "\n"
    assert "too many parts" in server.post("/playground/markdown", texts=[padded_table * 100]).text


def test_a_link_reference_does_not_multiply_the_reply(server):
    text = f"[a]: https://example.com/{'a' * 20_000}\n\n" + "[a] " * 5000
    assert len(server.post("/playground/markdown", texts=[text]).content) < 2 * len(text)
