"""The two programs that ranking starts. Loading or converting a model holds the GIL for seconds.

`serve THREADS` answers a JSON line of `[id, folder, query, texts]` with one of `[id, scores, error]`.
`install NAME` prints a percentage a line, and last the reason if it fails.
"""

import json
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lagotto.errors import Unavailable
from lagotto.ranking import models


def serve(threads: int) -> None:
    from lagotto.ranking.encoder import Encoder

    encoders: dict[str, Encoder] = {}
    writing = threading.Lock()

    def answer(job: int, folder: str, query: str, texts: list[str]) -> None:
        try:
            if folder not in encoders:
                encoders[folder] = Encoder(Path(folder))
            reply = [job, [encoders[folder].compare(query, text) for text in texts], None]
        except Exception as error:
            reply = [job, None, type(error).__name__]
        with writing:
            print(json.dumps(reply), flush=True)

    with ThreadPoolExecutor(threads) as corpus:
        for line in sys.stdin.buffer:  # ends with the server, however that ends
            corpus.submit(answer, *json.loads(line))


def install(name: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that half-written files are cleared away
    model = next(model for model in models.MODELS if model.name == name)
    try:
        models.install(model, None, lambda percent: print(percent, flush=True))
    except Unavailable as error:
        print(" ".join(str(error).split()))
        sys.exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then stops us
    if sys.argv[1] == "serve":
        serve(int(sys.argv[2]))
    else:
        install(sys.argv[2])
