import gzip
import json
import random
from importlib.util import find_spec

import numpy as np
import pytest

from lagotto.reading.html.model import BlockClassifier
from lagotto.reading.html.page import read_html
from lagotto.types import ReadOptions
from tests.reading.samples import URL, site
from tests.support.needs import need

need(find_spec("scipy"), "needs the `train` extra")

from training import network  # noqa: E402
from training.examples import examples_of  # noqa: E402
from training.fit import fit  # noqa: E402
from training.pages import load  # noqa: E402


@pytest.fixture
def pages(tmp_path):
    with gzip.open(tmp_path / "pages.jsonl.gz", "wt", encoding="utf-8") as file:
        for number in range(12):
            # Labels that no model has a reason to expect: only the cookie banner is content.
            record = {"source": "wcxb", "page_type": "article", "url": f"https://site{number}.org/"}
            text = "We use cookies to improve your experience. Accept all"
            print(json.dumps(record | {"html": site(), "text": text}), file=file)
    return list(load(tmp_path))


@pytest.mark.slow
def test_training_is_repeatable_and_learns_what_the_labels_say(pages, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "_STEPS", 100)

    def build(path):
        rng = random.Random(0)
        fit([example for page in pages for example in examples_of(page, rng)], 0).save(path)
        return BlockClassifier.load(path)

    one, other = build(tmp_path / "one.npz"), build(tmp_path / "other.npz")
    assert np.array_equal(one.second.weights1, other.second.weights1)
    content = read_html(pages[0].html, URL, ReadOptions(format="text"), one).content
    assert content == pages[0].text
