"""The program of the model process. Its threads share one copy of each model."""

from pathlib import Path

from lagotto.errors import Unavailable
from lagotto.ranking.encoder import Encoder
from lagotto.ranking.model_requests import CompareTexts, LoadModel
from lagotto.runtime.child import ParentConnection

_encoders: dict[str, Encoder] = {}


def _handle(request: LoadModel | CompareTexts) -> list[float]:
    if isinstance(request, CompareTexts):
        encoder = _encoders[request.name]
        return [encoder.compare(request.query, text) for text in request.texts]
    try:
        _encoders[request.name] = Encoder(Path(request.folder))
    except Exception as error:  # damaged files show as errors of all kinds
        raise Unavailable(f"a model failed ({type(error).__name__})") from error
    return []


if __name__ == "__main__":
    ParentConnection().serve(LoadModel | CompareTexts, _handle)
