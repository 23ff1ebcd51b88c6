"""From a request to a brief. Whatever is wrong with it is refused here, before a job exists."""

import base64
from pathlib import PurePosixPath

from lagotto.api.tavily.schema.research import ResearchFile, ResearchRequest
from lagotto.errors import BadRequest
from lagotto.operations.research import structure
from lagotto.operations.research.state import Attachment, ResearchSpec

_MAX_WORDS = 80_000
_MAX_CHARS = 1_000_000  # bounds scripts that put no spaces between words


def brief_of(request: ResearchRequest, project: str | None) -> ResearchSpec:
    """This can take a while: call it in a thread."""
    files = [_read(file, f"files[{index}]") for index, file in enumerate(request.files)]
    texts = [file.text for file in files]
    if sum(map(len, texts)) > _MAX_CHARS or sum(len(text.split()) for text in texts) > _MAX_WORDS:
        raise BadRequest(
            f"files: must hold at most {_MAX_WORDS:,} words and {_MAX_CHARS:,} characters in all"
        )
    return ResearchSpec(
        question=request.input,
        model=request.model,
        output_schema=structure.checked(request.output_schema) if request.output_schema else None,
        citation_format=request.citation_format,
        output_length=request.output_length,
        include_domains=request.include_domains,
        exclude_domains=request.exclude_domains,
        files=files,
        project=project,
    )


def _read(file: ResearchFile, field: str) -> Attachment:
    from w3lib.encoding import html_to_unicode

    if PurePosixPath(file.name).suffix.lower() not in (".txt", ".md", ".json"):
        raise BadRequest(f"{field}.name: must end in .txt, .md or .json")
    # People also send a data URL, wrapped lines, the URL-safe alphabet, or no padding.
    data = "".join(file.data.rpartition(";base64,")[2].split()).rstrip("=")
    try:
        body = base64.b64decode(data + "=" * (-len(data) % 4), altchars="-_", validate=True)
    except ValueError:
        raise BadRequest(f"{field}.data: must be base64") from None
    text = html_to_unicode("text/plain; charset=utf-8", body)[1]  # a byte order mark overrides the charset
    if "\0" in text or ("\ufffd" in text and "\ufffd".encode() not in body):
        raise BadRequest(f"{field}.data: is not UTF-8 text: save the file as UTF-8")
    return Attachment(" ".join(file.name.split()), text.replace("\r\n", "\n"))
