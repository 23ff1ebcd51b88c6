"""The `files` of a research request: base64 on the wire, text to the operation."""

import base64
from pathlib import PurePosixPath

from lagotto.api.tavily.schema.research import ResearchFile
from lagotto.errors import BadRequest
from lagotto.operations.research import Attachment


def attachments_of(files: list[ResearchFile]) -> list[Attachment]:
    """This can take a while: call it in a thread. Raises BadRequest."""
    return [_attachment(file, f"files[{index}]") for index, file in enumerate(files)]


def _attachment(file: ResearchFile, field: str) -> Attachment:
    if PurePosixPath(file.name).suffix.lower() not in (".txt", ".md", ".json"):
        raise BadRequest(f"{field}.name: must end in .txt, .md or .json")
    text = _text(_bytes(file.data, field), field)
    return Attachment(" ".join(file.name.split()), text.replace("\r\n", "\n"))


def _bytes(data: str, field: str) -> bytes:
    # People also send a data URL, wrapped lines, the URL-safe alphabet, or no padding.
    digits = "".join(data.rpartition(";base64,")[2].split()).rstrip("=")
    padding = "=" * (-len(digits) % 4)
    try:
        return base64.b64decode(digits + padding, altchars="-_", validate=True)
    except ValueError:
        raise BadRequest(f"{field}.data: must be base64") from None


def _text(body: bytes, field: str) -> str:
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode("text/plain; charset=utf-8", body)  # a byte order mark overrides the charset
    has_bad_bytes = "\ufffd" in text and "\ufffd".encode() not in body
    if has_bad_bytes or "\0" in text:
        raise BadRequest(f"{field}.data: is not UTF-8 text: save the file as UTF-8")
    return text
