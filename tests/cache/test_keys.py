import pytest

from lagotto.operations.caching import CacheKeys
from lagotto.settings import load_settings


def key(kind, **settings):
    return CacheKeys(kind, load_settings(**settings))("an embarrassing query")


def test_a_key_does_not_show_what_was_asked():
    assert "embarrassing" not in key("ranked")


@pytest.mark.parametrize("kind", ["ranked", "page", "rendering", "body", "document", "snapshot"])
@pytest.mark.parametrize(
    "rule", [{"allow_private_networks": True}, {"allowed_networks": "wiki"}, {"blocked_domains": "a.test"}]
)
def test_whatever_holds_a_page_is_kept_apart_by_the_address_rules(kind, rule):
    assert key(kind, **rule) != key(kind)


def test_a_key_depends_on_whether_a_secret_is_set_and_on_no_setting_that_does_not_shape_it():
    assert key("ranked") != key("ranked", anthropic_api_key="a") == key("ranked", anthropic_api_key="b")
    assert key("page") == key("page", workers=7, rerank="off")
