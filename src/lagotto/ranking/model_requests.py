"""What the server asks of the model process."""

from msgspec import Struct


class LoadModel(Struct, tag=True):
    """A request to load an installed model."""

    name: str
    folder: str


class CompareTexts(Struct, tag=True):
    """A request for a loaded model's score of each text against the query."""

    name: str
    query: str
    texts: list[str]
