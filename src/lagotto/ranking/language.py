"""Which language a text is in."""

import re
from collections.abc import Sequence

from lagotto.ranking.words import prose, word_set

_SAMPLE = 600  # characters, from each of three places
# Two letters, as one Greek letter is usually a symbol; or one character of a script without an alphabet.
_NOT_LATIN = re.compile(r"[\u0370-\u1dff]{2}|[\u3040-\ud7af]")
_ENGLISH_ONLY = word_set("the and of that with this for from are which be it you not or by have")

# ISO 639-3 to ISO 639-1, for every language that the detector knows.
_CODES = dict(
    pair.split(":")
    for pair in """afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da
    deu:de ell:el eng:en epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy ind:id ita:it
    jav:jv jpn:ja kan:kn kat:ka khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl
    nob:no ori:or pan:pa pes:fa pol:pl por:pt ron:ro rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv
    tam:ta tel:te tgl:tl tha:th tuk:tk tur:tr ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu""".split()  # noqa: SIM905
)


def detect_language(text: str) -> str | None:
    """The ISO 639-1 code, or None when the text is too short or too mixed to tell."""
    from turbohtml.detect import detect_language as detect

    step = max(_SAMPLE, len(text) // 3)
    sample = prose(" ".join(text[at : at + _SAMPLE] for at in range(0, len(text), step)))
    match = detect(sample)
    if match.confidence < 0.5 or (match.script == "Latin" and len(sample) < 30):
        return None
    return _CODES.get(match.language or "")


def is_english(query: str, texts: Sequence[str], declared: Sequence[str | None] = ()) -> bool:
    """Whether the English models suit a query. A few words tell little, so the texts that match it decide."""
    if _NOT_LATIN.search(query[:400]):
        return False
    sample = prose(" ".join(text[:_SAMPLE] for text in texts))
    words = sample.lower().split()
    if sum(word in _ENGLISH_ONLY for word in words) > 0.05 * len(words):
        return True
    # Code and lists of names pass for all sorts of languages, so a page's own word counts too.
    languages = [language[:2].lower() for language in declared if language]
    if languages and set(languages) == {"en"} and query.isascii():
        return True
    return detect_language(sample) in ("en", None)
