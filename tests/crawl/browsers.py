from lagotto.errors import NeedsBrowser
from lagotto.settings import Settings
from lagotto.web.chromium import locate
from tests.support.needs import need


def need_browser():
    try:
        locate(Settings(render_without_sandbox=True))
    except NeedsBrowser as error:
        need(False, str(error))
