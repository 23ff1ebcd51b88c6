"""One loaded model. Only the model process imports this."""

import os
from functools import lru_cache
from pathlib import Path

# Unless told before it loads, onnxruntime reports its use to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

_PAIR_TOKENS = 256  # a query, a title and a passage fit; only code and tables are cut
_TEXT_TOKENS = 96  # enough to tell a topic


class Encoder:
    """A converted model and its tokenizer: a cross-encoder, or an embedding model."""

    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts run side by side instead
        # The graph is already lean, and the fused normalization that would replace ours is slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(
            str(folder / "model.onnx"), options, providers=["CPUExecutionProvider"]
        )
        self._reads_pairs = self._session.get_outputs()[0].name == "logit"
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=_PAIR_TOKENS if self._reads_pairs else _TEXT_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._embedding = lru_cache(4096)(self._run)  # a site shows the same links on every page

    def compare(self, query: str, text: str) -> float:
        """A cross-encoder's logit, from about -11 to 11, or an embedding model's cosine."""
        if self._reads_pairs:
            return float(self._run(query, text).item())
        return float(self._embedding(query) @ self._embedding(text))

    def _run(self, *texts: str) -> NDArray[np.float32]:
        tokens = self._tokenizer.encode(list(texts) if self._reads_pairs else texts[0])
        rows = {"ids": tokens.ids, "types": tokens.type_ids, "places": range(len(tokens))}
        (output,) = self._session.run(None, {name: np.array([row], np.int64) for name, row in rows.items()})
        return np.array(output).ravel()
