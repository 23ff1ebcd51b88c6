import re
from pathlib import Path

import pytest

from docs import make_settings
from lagotto.errors import SettingsError
from lagotto.settings import EmbeddedSettings, Settings, load_settings

ROOT = Path(__file__).parents[1]


@pytest.fixture
def dotenv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, encoding="utf-8"):
        (tmp_path / ".env").write_bytes(text.encode(encoding))
        return load_settings()

    return load


def test_the_reference_is_up_to_date():
    assert make_settings.PAGE.read_text(encoding="utf-8") == make_settings.render(), (
        "run docs/make_settings.py"
    )


def test_every_line_of_the_example_file_is_a_valid_setting(dotenv):
    lines = re.findall(r"^# ([A-Z_]+=.*)", (ROOT / ".env.example").read_text(), re.MULTILINE)
    assert {line.partition("=")[0].lower() for line in lines} <= Settings.model_fields.keys()
    assert dotenv("\n".join(lines)).rate_limit == "100/minute"


@pytest.mark.parametrize(
    "text",
    [
        "API_KEYS=a,b\nRERANK=off",
        "\ufeffAPI_KEYS=a,b\r\nRERANK=off\r\n",
        'export API_KEYS="a, b,"  # ours\nrerank = OFF \nFETCH_TIMEOUT=\nOTHER_APP=1\nnot ours at all',
    ],
)
def test_a_file_as_people_write_it_reads_like_a_clean_one(dotenv, text):
    settings = dotenv(text)
    assert ([key.get_secret_value() for key in settings.api_keys], settings.rerank) == (["a", "b"], "off")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("FETCH_TIMEOUT=secret", "FETCH_TIMEOUT"),
        ("RATE_LIMIT=secret", "RATE_LIMIT: must read like 100/minute"),
        ("SEARXNG_URL=u:secret@host", "SEARXNG_URL: must be a URL"),
        ("API_KEYS: secret", "API_KEYS: .*NAME=value"),
        ('OTHER=1\nAPI_KEYS="secret', "API_KEYS: .*NAME=value"),
        ("BLOCKED_DOMAINS=a.test;b.test", "BLOCKED_DOMAINS"),
        ("WORKERS=2\nLAGOTTO_WORKERS=secret", "LAGOTTO_WORKERS"),
        ('LAGOTTO_API_KEYS="secret', "LAGOTTO_API_KEYS: .*NAME=value"),
        ("ALLOWED_NETWORKS=10.0.0.0/99", "ALLOWED_NETWORKS"),
    ],
)
def test_a_wrong_value_is_named_in_one_line_without_its_secret(dotenv, text, named):
    with pytest.raises(SettingsError, match=named) as caught:
        dotenv(text)
    assert not re.search(r"\n|secret", str(caught.value))


def test_a_file_in_utf16_is_refused_rather_than_ignored(dotenv):
    with pytest.raises(SettingsError, match="UTF-8"):
        dotenv("API_KEYS=a", "utf-16")


def test_a_prefixed_name_wins_wherever_it_stands(dotenv, monkeypatch):
    monkeypatch.setenv("WORKERS", "3")
    monkeypatch.setenv("FETCH_PER_HOST", "3")
    monkeypatch.setenv("LAGOTTO_CRAWL_MAX_LIMIT", "3")
    settings = dotenv("LAGOTTO_WORKERS=5\nFETCH_PER_HOST=5\nLAGOTTO_CRAWL_MAX_LIMIT=5\nLAGOTTO_API_KEYS=a,b")
    assert (settings.workers, settings.fetch_per_host, settings.crawl_max_limit) == (5, 3, 3)
    assert len(settings.api_keys) == 2
    assert load_settings(workers=7).workers == 7


@pytest.mark.parametrize("in_file", [False, True])
def test_inside_a_host_program_its_own_names_are_left_alone(tmp_path, monkeypatch, in_file):
    hosts = {"DATABASE_URL": "postgresql://db/shop", "REDIS_URL": "x", "RENDER": "true", "WORKERS": "auto"}
    given = hosts | {"RATE_LIMIT": "100", "FETCH_PER_HOST": "3", "LAGOTTO_WORKERS": "5"}
    monkeypatch.chdir(tmp_path)
    if in_file:
        lines = [f"{name}={value}" for name, value in given.items()]
        (tmp_path / ".env").write_text("\n".join([*lines, 'DATABASE_URL="unclosed']))
    else:
        for name, value in given.items():
            monkeypatch.setenv(name, value)
    settings = load_settings(EmbeddedSettings)
    assert (settings.database_url, settings.redis_url, settings.render) == (None, None, "auto")
    assert (settings.workers, settings.fetch_per_host) == (5, 3)
