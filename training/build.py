"""Rebuild the shipped model: python -m training.build FOLDER"""

import argparse
import random
from pathlib import Path

from lagotto.reading.html.model import SHIPPED_FILE
from training.examples import examples_of
from training.fit import fit
from training.pages import load


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the main-content model from labelled pages.")
    parser.add_argument("folder", type=Path, help="holds the labelled pages, as *.jsonl.gz")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=SHIPPED_FILE)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    examples = [example for page in load(arguments.folder) for example in examples_of(page, rng)]
    fit(examples, arguments.seed).save(arguments.output)
    print(f"Wrote {arguments.output} from {sum(example.original for example in examples)} pages")


if __name__ == "__main__":
    main()
