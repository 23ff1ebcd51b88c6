"""What extract and crawl give for each page."""

from typing import Self

from msgspec import Struct

from lagotto import urls
from lagotto.errors import PageError
from lagotto.types import Document


class ExtractedPage(Struct, frozen=True):
    """A page that was read."""

    url: str
    document: Document
    passages: list[str] | None = None  # best first, if passages were asked for in place of the whole text
    redirected: bool = False  # the document was found at another address than `url`

    @property
    def final_url(self) -> str:
        return urls.without_credentials(self.document.url)


class PageFailure(Struct, frozen=True):
    """A page that could not be read."""

    url: str
    reason: str
    kind: type[PageError]

    @classmethod
    def of(cls, url: str, error: PageError) -> Self:
        return cls(url[: urls.MAX_URL_LENGTH], str(error), type(error))
