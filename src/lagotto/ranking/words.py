"""Text as it is compared, and the terms of a query, in any script."""

import re
import unicodedata
from itertools import pairwise

from msgspec import Struct

from lagotto.markdown import TARGET
from lagotto.writing_systems import HANGUL, NO_WORD_BOUNDARIES

_LETTER = rf"(?:[^\W\d_{NO_WORD_BOUNDARIES}]|[\u0900-\u0963\u0971-\u0dff])"  # `\w` lacks India's vowel signs
# Scripts in which no space marks off a stem are matched by pairs of characters.
_WORD = re.compile(rf"([{NO_WORD_BOUNDARIES}]+)|(\d+)|({_LETTER}+)")
_KOREAN = re.compile(f"[{HANGUL}]")
_ACCENTS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_LINK_TARGET = re.compile(rf"\]{TARGET}")  # with no label, as a passage may begin inside one
_MARKUP = re.compile(r"\[|\]|\*|`|\\|#(?<![^\n]#)#* ")  # a class among the alternatives would be far slower
_ENDING = re.compile(r"(?<=\w{4})(?:ing|ed|es)$|(?<=\w{3})(?<!s)s$")  # English, for roots shorter than a stem
# Latin, Greek, Cyrillic and Armenian. Arabic and Hebrew are left out, as they join articles to the word.
_PLAIN_LETTER = "[a-z\u00df-\u0587]"

_STEM = 5  # letters; a prefix this long does as well as a stemmer, in every language
_LONG_STEM = 8  # tells `asyncio` from `asynchronous`
_MAX_QUERY = 400  # characters


def fold(text: str) -> str:
    """Without case, accents or width."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def prose(markdown: str) -> str:
    """What a reader sees: no link targets, and no marks of emphasis or heading."""
    return _MARKUP.sub("", _LINK_TARGET.sub("", markdown))


def word_set(words: str) -> frozenset[str]:
    return frozenset(fold(words).split())


# Words that ask are rare in answers, so their rarity would make them look important.
_STOP_WORDS = word_set("""
    a an the of in on at to for from by with and or is are was were be been do does did has have had can
    that this it its as i you what which who whom when where why how
    wer wie wo wann warum welche welcher welches welchen  qui quel quelle quand pourquoi  perché quale
    qué quién cuál cuáles cuándo dónde cómo cuánto cuántos  qual quem quando onde
    milloin mikä mitä missä kuka kuinka miksi
    что кто как где когда какой какая какое какие каком сколько почему""")
_UNSPACED_QUESTION_WORDS = re.compile(
    f"什[么麼]|怎[么麼][样樣]?|如何|哪[个個里裡些]?|多少|[吗嗎呢]|(?:무엇|언제|어디|누구|얼마|어떻|어떤|몇)[{HANGUL}]*"
)


class Term(Struct, frozen=True):
    """What is looked for in a text: a word's stem, a number, or a pair of characters."""

    letters: str  # of folded text
    weight: float
    pattern: str  # where the letters count as this term


def terms(text: str) -> list[Term]:
    """The terms of a query or a title, in order, each once."""
    folded = fold(text[:_MAX_QUERY])[:_MAX_QUERY]
    tokens = _WORD.findall(_UNSPACED_QUESTION_WORDS.sub(" ", folded)) or _WORD.findall(folded)
    found: list[Term] = []
    for unspaced_run, number, word in tokens:
        if unspaced_run:
            found += _bigrams(unspaced_run)
        elif number:
            whole_number = rf"{number}(?<!\d{number})(?!\d)"
            found.append(Term(number, 1, whole_number))
        else:
            found += _stems(word)
    by_letters = {term.letters: term for term in found}
    return list(by_letters.values())


def _bigrams(run: str) -> list[Term]:
    first, *rest = [a + b for a, b in pairwise(run)] or [run]
    later_weight = 0.4 if _KOREAN.match(run) else 1  # a Korean word ends in grammar
    return [Term(first, 1, first)] + [Term(pair, later_weight, pair) for pair in rest]


def _stems(word: str) -> list[Term]:
    weight = 0.1 if word in _STOP_WORDS else 1
    stem = _ENDING.sub("", word)[:_STEM]
    # A very short stem must be the whole word: `cat` is not in `catalogue`.
    ending = "" if len(stem) > 3 else f"s?(?!{_PLAIN_LETTER})"
    # The pattern looks back after the stem, because one that opens with plain letters is found much faster.
    stems = [Term(stem, weight, f"{stem}(?<!{_PLAIN_LETTER}{stem}){ending}")]
    if len(word) > _STEM:
        stems.append(Term(word[:_LONG_STEM], weight / 2, word[:_LONG_STEM]))
    return stems
