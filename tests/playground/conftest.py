from importlib.util import find_spec

import pytest

from tests.playground.chromium import PROGRAM, chromium
from tests.playground.visitor import Visitor
from tests.support.needs import need


# Not the session: Playwright's own event loop would be in the way of async tests.
@pytest.fixture(scope="package")
def tab():
    need(PROGRAM and find_spec("playwright"), "needs Chromium and Playwright")
    with chromium() as browser:
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(30_000)
        yield Visitor(context.new_page())


@pytest.fixture
def visitor(tab):
    """No test may leave a script error, a breach of the policy, or a request to another origin behind."""
    tab.reset()
    yield tab
    assert tab.faults == []
