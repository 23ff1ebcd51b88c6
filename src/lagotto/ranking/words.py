"""Text as it is compared, and the terms of a query, in any script."""

import re
import unicodedata
from itertools import pairwise

# Scripts in which a space, if there is any, does not mark off a stem: they are matched by character pairs.
CJK = "\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"
_UNSPACED = CJK + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # and Thai, Lao, Burmese, Khmer
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"  # `\w` lacks the vowel signs of India
_WORD = re.compile(rf"([{_UNSPACED}]+)|({_LETTER}+)")
_ACCENTS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_LINK_TARGET = re.compile(r"\]\((?:[^()\s]|\([^()\s]{0,200}\)){0,2000}+(?: \"[^\"\n]{0,300}\")?\)")
_MARKUP = re.compile(r"[\[\]*`\\]")

_STEM = 5  # letters; a prefix this long does as well as a stemmer, in every language


def fold(text: str) -> str:
    """Without case, accents or width."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def prose(markdown: str) -> str:
    """What a reader sees: no link targets and no emphasis marks."""
    return _MARKUP.sub("", _LINK_TARGET.sub("", markdown))


def terms(query: str) -> dict[str, re.Pattern[str]]:
    """Each term of a query, and the pattern that finds it in folded text."""
    found = {}
    for run, word in _WORD.findall(fold(query)):
        if run:
            for pair in [a + b for a, b in pairwise(run)] or [run]:
                found[pair] = re.compile(pair)
            continue
        stem = word if word.isdigit() else word[:_STEM]
        ending = r"(?!\d)" if word.isdigit() else "" if len(stem) == _STEM else f"s?(?!{_LETTER})"
        found[stem] = re.compile(f"{stem}(?<!{_LETTER}{stem}){ending}")
    return found
