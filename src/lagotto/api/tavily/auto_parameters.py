"""`auto_parameters`: what the wording of a query says about how to search for it."""

import re
from typing import Any

from lagotto.api.tavily.schema.search import AutoParameters, SearchRequest


def _any_of(words: str, *unspaced: str) -> re.Pattern[str]:
    return re.compile("|".join([rf"\b(?:{words})\b", *unspaced]), re.IGNORECASE)


_NEWS = _any_of(
    "news|breaking|headlines?|nachrichten|actualités?|noticias|notizie", "ニュース", "速報", "新闻", "뉴스"
)
_FINANCE = _any_of(
    "stocks?|shares? price|earnings|dividends?|market cap|ipo|etfs?|bond yields?|exchange rates?|nasdaq",
    "株価",
    "決算",
    "股价",
)
_RANGES = {
    "day": _any_of("today|tonight|yesterday|breaking|24 hours", "今日", "今天"),
    "week": _any_of("(?:this|last|past) week", "今週", "本周"),
    "month": _any_of("(?:this|last|past) month", "今月", "本月"),
    "year": _any_of("(?:this|past) year", "今年"),
}
_INTRICATE = _any_of(
    "compared?|comparison|versus|vs|differences?|why|explain|trade-?offs?", "比較", "違い", "区别"
)
_LONG_QUERY_WORDS = 12


def with_auto_parameters(request: SearchRequest) -> SearchRequest:
    """Fill in what the caller left open. What it set always wins."""
    if not request.auto_parameters:
        return request
    query = request.query
    picks: dict[str, Any] = {}
    if _FINANCE.search(query):
        picks["topic"] = "finance"
    elif _NEWS.search(query):
        picks["topic"] = "news"
    if _INTRICATE.search(query) or len(query.split()) >= _LONG_QUERY_WORDS:
        picks["search_depth"] = "advanced"
    if not (request.start_date or request.end_date or request.days):
        picks["time_range"] = _time_range(query)
    for name in request.model_fields_set:
        picks.pop(name, None)
    return request.model_copy(update=picks)


def _time_range(query: str) -> str | None:
    for name, words in _RANGES.items():
        if words.search(query):
            return name
    return None


def chosen_parameters(request: SearchRequest) -> AutoParameters:
    return {
        "topic": request.topic,
        "search_depth": request.search_depth,
        "time_range": request.time_range,
        "include_domains": request.include_domains,
        "exclude_domains": request.exclude_domains,
    }
