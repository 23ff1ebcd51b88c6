"""A page as passages."""

import re

_SENTENCE = re.compile(r".{1,500}?(?:[.!?]\s+|[。！？]|\n+|\Z)|.{1,500}", re.S)


def split(text: str) -> list[str]:
    passages = [""]
    for sentence in _SENTENCE.findall(text):
        if len(passages[-1]) + len(sentence) > 500:
            passages.append("")
        passages[-1] += sentence
    return [kept for passage in passages if (kept := passage.strip())]
