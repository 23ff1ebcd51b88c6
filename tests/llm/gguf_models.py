"""Two small models in GGUF, the format that llama.cpp and Ollama load."""

import json
import re
from contextlib import closing, contextmanager
from itertools import pairwise

import gguf
import numpy as np

THOUGHT_TOKENS = 700
FIXED_ANSWER = "The dogs find them."

_ANSWER_TOKENS = ["The", "Ġdogs", "Ġfind", "Ġthem", "."]  # Ġ is a space
_THINK, _END_THINK = 3, 4  # in place of two of SmolLM2's tokens that chat never uses
_END_OF_TURN = 2
_LINE_BREAK = 198

_TENSOR_NAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def write_smollm(snapshot, path):
    """SmolLM2 itself, which reads and answers. It was not trained to think, and never ends a thought.

    Tags would only confuse it, so it is made to read each as a line break.
    """
    config = _read_json(snapshot / "config.json")
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    with _writing(path, snapshot, config) as writer:
        for name, weights in _read_safetensors(snapshot / "model.safetensors"):
            for theirs, ours in _TENSOR_NAMES.items():
                name = name.replace(theirs, ours)
            if count := heads.get(name.split(".")[-2]):
                weights = _interleaved(weights, count)
            if name == "token_embd.weight":
                writer.add_tensor("output.weight", weights.astype(np.float16))
                weights[[_THINK, _END_THINK]] = weights[_LINE_BREAK]
            writer.add_tensor(name, weights if weights.ndim == 1 else weights.astype(np.float16))


def write_thinker(snapshot, path):
    """A model whose weights are set so that it thinks for THOUGHT_TOKENS, and then says FIXED_ANSWER.

    Its one layer adds nothing, so each token depends on the last alone, and has one likely successor.
    """
    vocabulary = _read_json(snapshot / "tokenizer.json")["model"]["vocab"]
    answer = [vocabulary[token] for token in _ANSWER_TOKENS]
    words = [number for token, number in vocabulary.items() if re.fullmatch("Ġ[a-z]{5,}", token)]
    thought = sorted(set(words) - set(answer))[:THOUGHT_TOKENS]
    sequence = [_THINK, *thought, _END_THINK, *answer, _END_OF_TURN]

    width = 128
    embeddings = np.random.default_rng(0).normal(size=(len(vocabulary), width)).astype(np.float16)
    output = np.zeros_like(embeddings)
    for token, successor in pairwise(sequence):
        output[successor] = embeddings[token]

    config = _read_json(snapshot / "config.json")
    config |= {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": 1}
    config |= {"num_attention_heads": 2, "num_key_value_heads": 2}
    with _writing(path, snapshot, config) as writer:
        writer.add_tensor("token_embd.weight", embeddings)
        writer.add_tensor("output.weight", output)
        for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
            writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
        for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
            writer.add_tensor(f"blk.0.{name}.weight", np.zeros((width, width), np.float16))


@contextmanager
def _writing(path, snapshot, config):
    """A writer that has all but its tensors."""
    with closing(gguf.GGUFWriter(path, "llama")) as writer:
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
        _add_vocabulary(writer, _read_json(snapshot / "tokenizer.json"))
        yield writer
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()


def _add_vocabulary(writer, tokenizer):
    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    for number, tag in ((_THINK, "<think>"), (_END_THINK, "</think>")):
        tokens[number] = tag
        kinds[number] = gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_eos_token_id(_END_OF_TURN)
    writer.add_add_bos_token(False)


def _read_json(path):
    return json.loads(path.read_bytes())


def _read_safetensors(path):
    """Each tensor's name and weights. NumPy lacks bfloat16, which is the upper half of a float32."""
    content = np.fromfile(path, np.uint8)
    body_start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:body_start].tobytes())
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        assert tensor["dtype"] == "BF16"
        start, end = tensor["data_offsets"]
        halves = content[body_start + start : body_start + end].view(np.uint16)
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(tensor["shape"])


def _interleaved(weights, heads):
    """Rotary embeddings turn pairs of rows: half a head apart in Transformers, and adjacent in llama.cpp."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)
