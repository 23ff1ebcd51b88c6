import pytest


@pytest.mark.slow
def test_an_operation_is_timed_through_every_door(bench, docs, monkeypatch):
    monkeypatch.setenv("RERANK", "off")
    ended = bench("doors", "extract", "--docs", docs, "--repeats", "1")
    assert ended.returncode == 0, ended.stderr
    assert list(ended.figures) == ["extract, 1 page", "extract, 4 large pages"]
    for values in ended.figures.values():
        assert list(values) == ["REST", "MCP HTTP", "MCP stdio", "CLI", "Python"]
        assert min(values.values()) > 0
