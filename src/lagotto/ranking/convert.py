"""Turns the checkpoint of a BERT or XLM-R model into a small, fast ONNX graph, without torch.

The graph reads one input at a time. That needs no padding, and a score never depends on its neighbours.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_FUSED = "com.microsoft"  # onnxruntime's own operators


def convert(checkpoint: Path, target: Path) -> None:
    """Write the graph of the model in the folder `checkpoint` to `target`, and its weights beside it."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    with safe_open(checkpoint / "model.safetensors", framework="numpy") as weights:
        graph = _GraphBuilder(config, weights)
        if config["architectures"][0].endswith("ForSequenceClassification"):
            name, last = "logit", graph.classify()
        else:
            name, last = "embedding", graph.embed()
    graph.nodes.append(helper.make_node("Identity", [last], [name]))
    inputs = [
        helper.make_tensor_value_info(n, TensorProto.INT64, [1, "n"]) for n in ("ids", "types", "places")
    ]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
    # Weights in a file of their own are mapped, not read: words that never come up cost no memory.
    onnx.save(model, target, save_as_external_data=True, location="weights.bin")


class _GraphBuilder:
    """Collects the nodes of a transformer. Each method adds some, and returns the name of their output."""

    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._config = config
        self._weights = weights

    def classify(self) -> str:
        if self._config["model_type"] == "bert":
            body, pooler, head = "bert", "bert.pooler.dense", "classifier"
            first_position = 0
        else:
            body, pooler, head = "roberta", "classifier.dense", "classifier.out_proj"
            first_position = self._config["pad_token_id"] + 1
        x = self._embeddings(f"{body}.embeddings", first_position)
        layers = self._config["num_hidden_layers"]
        for n in range(layers):
            x = self._layer(x, f"{body}.encoder.layer.{n}", first_only=n == layers - 1)
        pooled = self._op("Tanh", self._dense(x, pooler))
        logit = self._op("MatMul", pooled, self._weight(f"{head}.weight").T)
        return self._op("Add", logit, self._weight(f"{head}.bias"))

    def embed(self) -> str:
        """The mean of the tokens' states, at length 1."""
        x = self._embeddings("embeddings", first_position=0)
        for n in range(self._config["num_hidden_layers"]):
            x = self._layer(x, f"encoder.layer.{n}", first_only=False)
        return self._op("LpNormalization", self._op("ReduceMean", x, axes=[1]))

    def _embeddings(self, name: str, first_position: int) -> str:
        table, scales = _quantize(self._weight(f"{name}.word_embeddings.weight"), limit=127)
        words = self._op("Cast", self._op("Gather", table, "ids"), to=TensorProto.FLOAT)
        words = self._op("Mul", words, self._op("Gather", scales[:, None], "ids"))
        places = self._op(
            "Gather", self._weight(f"{name}.position_embeddings.weight")[first_position:], "places"
        )
        types = self._op("Gather", self._weight(f"{name}.token_type_embeddings.weight"), "types")
        return self._normalize(words, self._op("Add", places, types), f"{name}.LayerNorm")

    def _layer(self, x: str, name: str, *, first_only: bool) -> str:
        key, value = (self._dense(x, f"{name}.attention.self.{part}") for part in ("key", "value"))
        if first_only:  # a classifier reads only the first token of the last layer
            x = self._op("Gather", x, np.array([0], np.int64), axis=1)
        query = self._dense(x, f"{name}.attention.self.query")
        heads = self._config["num_attention_heads"]
        attended = self._op("MultiHeadAttention", query, key, value, domain=_FUSED, num_heads=heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        x = self._normalize(attended, x, f"{name}.attention.output.LayerNorm")
        hidden = self._op("Gelu", self._dense(x, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._normalize(self._dense(hidden, f"{name}.output.dense"), x, f"{name}.output.LayerNorm")

    def _dense(self, x: str, name: str) -> str:
        # Seven bits: with eight, the sums overflow on processors that lack VNNI.
        matrix, scales = _quantize(self._weight(f"{name}.weight"), limit=63)
        bias = self._weight(f"{name}.bias")
        return self._op("DynamicQuantizeMatMul", x, matrix.T, scales, "", bias, domain=_FUSED)

    def _normalize(self, x: str, residual: str, name: str) -> str:
        gain, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        epsilon = self._config["layer_norm_eps"]
        return self._op("LayerNormalization", self._op("Add", x, residual), gain, bias, epsilon=epsilon)

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._weights.get_tensor(name), np.float32)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name


def _quantize(matrix: NDArray[np.float32], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers up to `limit`, and each row's scale. Works in place, as one table is 384 MB."""
    scales = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), 1e-9) / np.float32(limit)
    matrix /= scales[:, None]
    return matrix.round(out=matrix).astype(np.int8), scales
