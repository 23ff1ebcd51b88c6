"""POST /openwebui/search and POST /openwebui/load: Open WebUI's external search engine and web loader."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from lagotto.schema.base import Listed, Request, Text, at_most


class OpenWebUiSearchRequest(Request):
    query: Text = Field(description="What to search for.")
    count: Annotated[int, Field(ge=0), at_most(20)] = Field(5, description="Results, up to 20.")


class OpenWebUiResult(TypedDict):
    link: str
    title: str
    snippet: str


class OpenWebUiLoadRequest(Request):
    urls: Listed[str] = Field(min_length=1, max_length=20, description="The pages to read, up to 20.")


class OpenWebUiMetadata(TypedDict):
    source: str
    title: str


class OpenWebUiDocument(TypedDict):
    page_content: str
    metadata: OpenWebUiMetadata
