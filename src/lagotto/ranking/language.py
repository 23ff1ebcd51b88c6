"""Which language a text is in."""

import re
from collections.abc import Sequence

from lagotto.ranking.words import prose, word_set
from lagotto.writing_systems import CJK

_SAMPLE = 600  # characters, from each of three places
_LEAST_CHARACTERS = {"Latin": 50, "Cyrillic": 250}  # with fewer, related languages are often confused
_CJK = re.compile(f"[{CJK}]+")
# Two letters, as one Greek letter is usually a symbol; or one character of a script without an alphabet.
_NOT_LATIN = re.compile(rf"[\u0370-\u1dff]{{2,}}|[{CJK}]+")
_ENGLISH_ONLY = word_set("the and of that with this from are which it you not have were their they")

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
    step = max(_SAMPLE, len(text) // 3)
    sample = prose(" ".join(text[at : at + _SAMPLE] for at in range(0, len(text), step)))
    if _share(_CJK, sample) > 0.15:  # a few English names would outnumber the characters
        sample = "".join(_CJK.findall(sample))
    elif _reads_as_english(sample):  # the detector is misled by a narrow vocabulary
        return "en"
    from turbohtml.detect import detect_language as detect

    match = detect(sample)
    if match.confidence < 0.8 or len(sample) < _LEAST_CHARACTERS.get(match.script or "", 0):
        return None
    return _CODES.get(match.language or "")


def is_english(query: str, texts: Sequence[str], declared: Sequence[str | None] = ()) -> bool:
    """Whether the English models suit a query. A few words tell little, so the texts that match it decide."""
    if _NOT_LATIN.search(query[:400]):
        return False
    sample = prose(" ".join(text[:_SAMPLE] for text in texts))
    if _share(_NOT_LATIN, sample) > 0.15:
        return False
    words = sample.lower().split()
    # Code passes for all sorts of languages. Only then is a page's declared language worth more.
    is_code = sum(word.strip(".,").isalpha() for word in words) < 0.6 * len(words)
    if is_code and all(language.startswith("en") for language in declared if language):
        return True
    return detect_language(sample) in ("en", None)


def _reads_as_english(text: str) -> bool:
    words = text.lower().split()
    common = [word for word in words if word in _ENGLISH_ONLY]
    return len(common) > 0.08 * len(words) and len(set(common)) > 1


def _share(script: re.Pattern[str], text: str) -> float:
    """The share of a text's characters that are in a script other than Latin."""
    if text.isascii():
        return 0
    return sum(map(len, script.findall(text))) / len(text)
