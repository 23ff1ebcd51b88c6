"""Countries and languages as people name them. The names are Unicode's (CLDR), loaded on first need."""

import re
import unicodedata
from functools import cache

# Common names that CLDR spells otherwise.
_COUNTRY_ALIASES = {
    "britain": "gb",
    "burma": "mm",
    "cabo verde": "cv",
    "congo": "cg",
    "czech republic": "cz",
    "democratic republic of the congo": "cd",
    "east timor": "tl",
    "england": "gb",
    "great britain": "gb",
    "hong kong": "hk",
    "ivory coast": "ci",
    "korea": "kr",
    "macao": "mo",
    "macau": "mo",
    "macedonia": "mk",
    "myanmar": "mm",
    "palestine": "ps",
    "swaziland": "sz",
    "turkey": "tr",
    "uae": "ae",
    "uk": "gb",
    "united states of america": "us",
    "usa": "us",
}
_LANGUAGE_ALIASES = {"bengali": "bn", "farsi": "fa", "jp": "ja", "mandarin": "zh", "slovene": "sl"}
_NOT_COUNTRIES = {"EU", "EZ", "QO", "UN", "XA", "XB", "ZZ"}
_NOT_LANGUAGES = {"mul", "root", "und", "zxx"}
_TAG = re.compile(r"([a-z]{2,3})(?: [a-z]{4})?(?: [a-z]{2}| \d{3})?")


def country_code(text: str) -> str | None:
    """The lower-case ISO 3166 code for `Italy` or `IT`."""
    return _countries().get(_plain(text))


def language_code(text: str) -> str | None:
    """The lower-case tag for `French`, `fr`, `zh-CN` or `pt_BR`."""
    name = _plain(text)
    if name in _languages():
        return _languages()[name]
    tag = _TAG.fullmatch(name)
    if tag and _languages().get(tag[1]) == tag[1]:
        return name.replace(" ", "-")
    return None


def locale_for(language: str | None, country: str | None, text: str) -> tuple[str, str] | None:
    """A bare language and a country for a search for `text`, either one filled in from the other."""
    if not language and not country:
        return None
    language = language or _language_of(country or "", text)
    bare, *subtags = re.split("[-_]", language)
    return bare, country or _country_of(bare, subtags)


def _language_of(country: str, text: str) -> str:
    from babel.languages import get_official_languages

    spoken = get_official_languages(country, de_facto=True)
    # Who searches India or Kenya in plain letters most likely writes English.
    if not spoken or ("en" in spoken and text.isascii()):
        return "en"
    return spoken[0].lower()


def _country_of(language: str, subtags: list[str]) -> str:
    """The country that the tag names, or else the one where its language is most used."""
    from babel.core import get_global

    likely = get_global("likely_subtags")
    usual_tag = likely.get("_".join([language, *map(str.title, subtags)])) or likely.get(language, "")
    for subtag in [*subtags, *usual_tag.lower().split("_")[1:]]:
        if len(subtag) == 2:
            return str(subtag)
    return "us"


def _plain(text: str) -> str:
    """A name without case, accents, punctuation or articles."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text[:100]) if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+", letters.casefold().replace("&", " and ").replace(".", ""))
    if len(words) > 1:  # alone, `st` is a code
        words = ["saint" if word == "st" else word for word in words]
    return " ".join(word for word in words if word != "the")


@cache
def _countries() -> dict[str, str]:
    from babel import Locale

    names = {_plain(name): code for name, code in _COUNTRY_ALIASES.items()}
    for code, name in Locale("en").territories.items():
        if code.isalpha() and code not in _NOT_COUNTRIES:
            names[_plain(name)] = names[code.lower()] = code.lower()
    return names


@cache
def _languages() -> dict[str, str]:
    from babel import Locale

    known = {code: name for code, name in Locale("en").languages.items() if code not in _NOT_LANGUAGES}
    names = {_plain(name): code.lower().replace("_", "-") for code, name in known.items()}
    # Codes come last, since `ga` is Irish although a language is also named Ga.
    return names | _LANGUAGE_ALIASES | {code: code for code in known if "_" not in code}
