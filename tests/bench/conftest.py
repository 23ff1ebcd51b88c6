import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import need
from tests.support.site import article, prose


@pytest.fixture
def bench(tmp_path):
    """Runs a benchmark as a user does. Gives the ended process, with its figures by label and column."""
    need(sys.platform == "linux", "the benchmarks need Linux")

    def bench(name, *arguments):
        saved = tmp_path / f"{name}.json"
        command = [sys.executable, "-m", f"bench.{name}", *arguments, "--json", saved]
        ended = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        ended.report = json.loads(saved.read_text()) if saved.exists() else {"figures": []}
        ended.figures = {figure["label"]: figure["values"] for figure in ended.report["figures"]}
        return ended

    return bench


@pytest.fixture
def docs(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    for number in range(4):
        text = f"Errors are handled when a file is opened. {prose(number)}"
        page = article(f"Part {number}", text, prose((number, 2)))
        code = f"<pre>def f{number}():\n    x = 1\n\n    return x &lt; 2</pre>"
        (folder / f"{number}.html").write_text(page.replace("</article>", f"{code}</article>"))
    return folder


@pytest.fixture
def data(tmp_path):
    """Two questions, of which one has its answer in a page."""
    documents = [{"id": str(n), "title": f"Notes {n}", "text": prose(n)} for n in range(3)]
    documents[2]["text"] = "The lighthouse was painted red in 1921."
    query = {"query": "When was the lighthouse painted?", "candidates": ["0", "1", "2"], "relevant": ["2"]}
    unanswered = {"query": "Was the lighthouse painted in 192?", "answers": ["192"]}
    files = {
        "pages/a.jsonl.gz": [{"title": f"Page {n}", "html": article(f"Page {n}")} for n in range(12)],
        "questions/documents.jsonl": documents,
        "questions/queries.jsonl": [query | {"answers": ["1921"]}, query | unanswered],
    }
    for name, records in files.items():
        (file := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        text = "".join(json.dumps(record) + "\r\n" for record in records).encode("utf-8-sig")
        file.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    return tmp_path / "data"
