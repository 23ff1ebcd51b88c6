"""One loaded cross-encoder."""

import os
from pathlib import Path

# Unless told before it loads, onnxruntime reports its use to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

_MAX_TOKENS = 256  # a title and a passage fit; only code and tables are cut


class CrossEncoder:
    def __init__(self, folder: Path) -> None:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # pairs run side by side instead
        # The graph is already lean, and the fused normalization that would replace ours is slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(
            str(folder / "model.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def logit(self, query: str, text: str) -> float:
        """How well the text answers the query, from about -11 to 11."""
        pair = [part.encode(errors="replace").decode() for part in (query, text)]  # no lone surrogates
        tokens = self._tokenizer.encode(pair)
        rows = {"ids": tokens.ids, "types": tokens.type_ids, "places": range(len(tokens))}
        (logit,) = self._session.run(None, {name: np.array([row], np.int64) for name, row in rows.items()})
        return float(logit.item())
