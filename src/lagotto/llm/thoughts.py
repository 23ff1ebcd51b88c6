"""Finding a thought in the text of a reply, where a server has left it.

It comes first, and ends with a tag such as `</think>`. The opening tag is missing if the chat template
supplied it, and the closing tag is missing if the tokens ran out.
"""

import re

_OPENING = r"(?:<(?:think|thought|seed:think)>|\[THINK\])"
_CLOSING = r"(?:</(?:think|thought|seed:think)>|\[/THINK\])"

_OPENING_TAG = re.compile(_OPENING)
_CLOSING_TAG = re.compile(_CLOSING)
_ANY_TAG = re.compile(f"{_OPENING}|{_CLOSING}")
# A sentence about a tag puts a space or a quotation mark before it.
_END_OF_THOUGHT = re.compile(rf"""(?<![ `'"“‘(*]){_CLOSING}""")


def has_tag(text: str) -> bool:
    return bool(_ANY_TAG.search(text))


def starts_with_tag(reply: str) -> bool:
    return bool(_OPENING_TAG.match(reply.lstrip()))


def has_evident_thought(reply: str, prompt: str) -> bool:
    """Whether the reply starts with a thought, beyond doubt. A reply may also be about the tags."""
    reply = reply.lstrip()
    if opening := _OPENING_TAG.match(reply):
        begins_a_sentence = reply.startswith(" ", opening.end())
        return not (begins_a_sentence and has_tag(prompt))
    end = _END_OF_THOUGHT.search(reply)
    if end is None or has_tag(prompt):
        return False
    before, after = reply[: end.start()], reply[end.end() :]
    return bool(after.strip()) and not _OPENING_TAG.search(before)


def after_thought(reply: str, *, cut: bool) -> str:
    """What follows the thought with which the reply starts: nothing, if the thought does not end."""
    if end := _END_OF_THOUGHT.search(reply):
        return reply[end.end() :]
    if cut:
        return ""
    *thoughts, answer = _CLOSING_TAG.split(reply)
    return answer if thoughts else ""
