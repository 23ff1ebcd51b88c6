"""A real llama.cpp server. `python -m tests.llm.llama_cpp` downloads the model that its tests need."""

import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import snapshot_download, try_to_load_from_cache

from tests.support.server import wait_for

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_FILES = ["config.json", "tokenizer.json", "model.safetensors"]

_TURNS = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>{% endif %}"
    "{{ message.content }}<|im_end|>\n{% endfor %}"
)
_OPEN_THOUGHT = "{% if add_generation_prompt %}<|im_start|>assistant\n<think>"
_SWITCH = "{% if enable_thinking is defined and not enable_thinking %}</think>{% endif %}"

# Chat templates that open a thought: one with a switch, as Qwen3 has, and one without, like DeepSeek-R1's.
TEMPLATES = {
    "switchable": _TURNS + _OPEN_THOUGHT + _SWITCH + "{% endif %}",
    "always": _TURNS + _OPEN_THOUGHT + "{% endif %}",
}


def snapshot():
    """The folder with the model's files, if they have been downloaded."""
    paths = [try_to_load_from_cache(MODEL, name) for name in _FILES]
    if all(isinstance(path, str) for path in paths):
        return Path(paths[0]).parent
    return None


@contextmanager
def llama_server(model, template, *options):
    """Serves a GGUF file with a window of 4,096 tokens, and gives the server's address."""
    command = ["llama-server", "--model", model, "--chat-template", TEMPLATES[template], "--ctx-size", "4096"]
    command += ["--host", "127.0.0.1", "--port", "0", "--offline", "--threads", "1", "--temp", "0", *options]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "llama.log")
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)

        def address():
            logged = log.read_text(errors="replace")
            assert process.poll() is None, logged
            return (found := re.search(r"listening on (http://[\d.:]+)", logged)) and found[1]

        try:
            yield wait_for(address, 90)
        finally:
            process.kill()
            process.wait()


if __name__ == "__main__":
    snapshot_download(MODEL, allow_patterns=_FILES)
