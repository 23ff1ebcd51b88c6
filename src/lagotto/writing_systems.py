"""The scripts in which spaces do not mark off words, as ranges to put in a regular expression's `[...]`."""

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_KANA = "\u3040-\u30fa\u30fc-\u30ff\uff66-\uff9f"
_BOPOMOFO = "\u3100-\u312f"
_TIBETAN = "\u0f00-\u0fff"
_BURMESE = "\u1000-\u109f"
_KHMER = "\u1780-\u17ff"

HANGUL = "\uac00-\ud7af"
THAI_AND_LAO = "\u0e00-\u0eff"
CJK = _HAN + _KANA + _BOPOMOFO + HANGUL
# The punctuation, symbols and wide Latin letters that Chinese and Japanese set without a space beside them.
FULL_WIDTH = "\u3000-\u303f\u30fb\u3200-\u33ff\uff00-\uffef"

# Written without spaces between words.
UNSPACED = _HAN + _KANA + _BOPOMOFO + THAI_AND_LAO + _TIBETAN + _BURMESE + _KHMER
# Where a word may begin or end beside any letter. Korean has spaces, but joins its particles to the word.
NO_WORD_BOUNDARIES = UNSPACED + HANGUL
