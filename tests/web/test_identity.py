"""What a site learns of who is asking."""

import pytest

from lagotto.errors import SettingsError
from lagotto.settings import load_settings
from tests.support.site import Reply, article


def test_no_client_hint_contradicts_the_user_agent(server, site):
    server.ask("/extract", urls=site.add("/", article("Page")))
    (request,) = site.requests
    assert "Lagotto" in request.headers["user-agent"]
    assert [name for name in request.headers if name.startswith("sec-ch-")] == []
    assert request.headers["accept"].startswith("text/html")


@pytest.mark.parametrize("status", [403, 429])
def test_a_refusal_names_the_missing_contact(server, site, status):
    url = site.add("/", Reply(status=status, headers={"Retry-After": 600}))
    assert "OPERATOR_CONTACT" in server.ask("/extract", urls=url)["failed_results"][0]["error"]


def test_the_operators_contact_is_sent_and_then_not_asked_for(serve, site):
    server = serve(operator_contact="ops@example.org")
    response = server.ask("/extract", urls=site.add("/", Reply(status=403)))
    assert response["failed_results"][0]["error"] == "the site answered 403 Forbidden"
    assert site.requests[0].headers["user-agent"].endswith("; ops@example.org)")


def test_a_user_agent_of_the_operators_own_is_sent_as_it_is():
    contact = "https://example.org/bot"
    assert load_settings(operator_contact=contact).user_agent.endswith(f"; +{contact})")
    assert load_settings(operator_contact=contact, user_agent="Acme/1.0").user_agent == "Acme/1.0"


@pytest.mark.parametrize("contact", ["me", "a@b.org\r\nX: y", "https://example.org/(a)", "ü@example.org"])
def test_a_contact_that_is_no_address_stops_start_up(contact):
    with pytest.raises(SettingsError, match="OPERATOR_CONTACT: must be a URL or an e-mail address"):
        load_settings(operator_contact=contact)
