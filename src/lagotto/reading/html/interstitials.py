"""Interstitials, which stand in for the real page: bot checks, and shells that scripts fill in."""

import re

from turbohtml import Element

from lagotto.errors import Challenged
from lagotto.reading.html.links import boilerplate_elements
from lagotto.reading.html.metadata import PageMetadata
from lagotto.reading.html.outline import HEADINGS

_LONGEST_BOT_CHECK = 1200  # characters; a page that says more has something to say
_LONGEST_CHECK_NOTICE = 600  # a contact form may ask for the same proof as a bot check
_LONGEST_PLACEHOLDER = 100
_LONGEST_SHELL = 4000  # a shell may come with the site's menus and footer

_CHECK_TITLE = re.compile(
    r"(?:just a moment|one moment, please|attention required|checking your browser|ddos-guard|robot check"
    r"|pardon our interruption|are you a (?:robot|human)|human verification|bot verification|client challenge"
    r"|making sure you.re not a bot|vercel security checkpoint|access to this page has been denied"
    r"|robot or human|verifying your connection|请稍候|しばらくお待ちください|nur einen moment|un instant)"
    r"\W*(?:$|[|-] )",
    re.IGNORECASE,
)
_CHECK_LINE = re.compile(
    r"^(?:please |sorry, |we need to )?(?:checking (?:if the site connection is secure|your browser before)"
    r"|(?:verify(?:ing)?|confirm|prove) (?:that )?you(?: are|.re) (?:a human|human|not a (?:ro)?bot)"
    r"|enable javascript and cookies to continue|enable js and disable any ad blocker|you have been blocked"
    r"|complete the (?:security check|captcha) to (?:access|continue)|press (?:&|and) hold to confirm"
    r"|our systems have detected unusual traffic|request unsuccessful\. incapsula"
    r"|performing security verification"
    r"|we just need to make sure you.re not a robot|the requested url was rejected\. please consult"
    r"|you don.t have permission to access \"http)",
    re.IGNORECASE | re.MULTILINE,
)
_CHECK_CODE = re.compile(
    r"_cf_chl_opt|cf-browser-verification|captcha-delivery\.com/captcha"
    r"|id=.(?:px-captcha|anubis_challenge)"
)
# Sites load these on ordinary pages too, so they tell only on a page with nothing else.
_GUARD_CODE = re.compile(
    r"_Incapsula_Resource|awswaf\.com|captcha-delivery\.com|KPSDK|sgcaptcha|sucuri_cloudproxy"
)

_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #swagger-ui, app-root, main, [ng-view]"
_LOADING_NOTICE = re.compile(
    r"\W*(?:(?:\w+ ){0,2}(?:loading|please wait|lädt|laden|geladen|chargement|cargando|caricamento|carregando"
    r"|загрузка|(?:正在)?加[载載]中?|載入中|読み込み中|로딩 ?중|redirecting|initiali[sz]ing)"
    r"(?:,? \w+){0,3} ?(?:\.\.+|…)"
    r"|loading|please wait|(?:正在)?加[载載]中|読み込み中)\W*",
    re.IGNORECASE,
)
_ASKS_FOR_SCRIPTS = re.compile(
    r"(?:enabl|activ|aktivier|habilit|turn on|requir|need|without|support|включ|启用|开启).{0,40}javascript"
    r"|javascript.{0,40}(?:enabl|disabl|requir|activ|aktivier|turned o|not available|有効|활성)",
    re.IGNORECASE,
)


def opening_lines(body: Element) -> list[str] | None:
    """All of a short page's text, or None for a page too long to be an interstitial."""
    lines, length = [], 0
    for line in body.stripped_strings:
        lines.append(line)
        if (length := length + len(line)) > _LONGEST_SHELL:
            return None
    return lines


def raise_if_bot_check(lines: list[str], metadata: PageMetadata, source: str) -> None:
    text = "\n".join(" ".join(line.split()) for line in lines)
    if len(text) > _LONGEST_BOT_CHECK:
        return
    code = _CHECK_CODE.search(source) or (not text and _GUARD_CODE.search(source))
    if (
        code
        or _CHECK_TITLE.match(metadata.title)
        or (len(text) < _LONGEST_CHECK_NOTICE and _CHECK_LINE.search(text))
    ):
        raise Challenged("the site blocked the request: it sent a bot check in place of the page")


def is_shell(body: Element, lines: list[str], metadata: PageMetadata, source: str) -> bool:
    """Whether the page says next to nothing of its own, and shows a sign that scripts are to fill it."""
    boilerplate: set[str] = set()
    for element in (*boilerplate_elements(body), *body.iter_elements(HEADINGS)):
        boilerplate.update(element.stripped_strings)
    own = [line for line in lines if line not in boilerplate or _is_loading_notice(line)]
    notices = [line for line in own if len(line) < 500 and _ASKS_FOR_SCRIPTS.search(line)]
    waiting = list(filter(_is_loading_notice, own))
    own_length = sum(map(len, own)) - sum(map(len, notices + waiting))
    if not metadata.scripted:
        unread = "<noscript" in source and (notices or (not lines and "javascript" in source.lower()))
        return own_length <= 0 and bool(waiting or unread)
    if own_length < _LONGEST_PLACEHOLDER and (waiting or any(map(_is_empty, body.select(_MOUNT_POINTS)))):
        return True
    if notices and own_length < 10:
        return True
    shows_something = lines or body.select_one("a img") or "<frameset" in source
    return not shows_something


def _is_loading_notice(line: str) -> bool:
    return len(line) < 60 and _LOADING_NOTICE.fullmatch(line) is not None


def _is_empty(mount: Element) -> bool:
    return not any(map(str.isalnum, mount.text)) and not mount.select_one("img")
