import argparse
import sys
from pathlib import Path

from bench import compare
from bench.compare.data import Data, DataError
from bench.compare.measures import MEASURES
from bench.compare.subject import Subject, SubjectFailed
from bench.compare.web import Web
from bench.report import Report, note
from tests.support.site import PYTHON_DOCS


def main():
    parser = argparse.ArgumentParser(
        "python -m bench.compare", description=compare.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES)}; all if none is named")
    parser.add_argument(
        "--server",
        action="append",
        metavar="NAME=COMMAND|URL",
        help="repeatable; `lagotto` alone is this checkout, and is the default",
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds pages/ and questions/")
    parser.add_argument("--docs", type=Path, default=PYTHON_DOCS, metavar="DIR", help="a site's HTML files")
    parser.add_argument("--scale", type=float, default=1, help="0.1 takes a tenth as many inputs")
    parser.add_argument("--seed", type=int, default=0, help="picks the inputs")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(unknown)}")
    if not options.scale > 0:
        parser.error("--scale must be above 0")

    data = Data(options.data, options.docs, options.scale, options.seed)
    try:
        subjects = [Subject(text) for text in options.server or ["lagotto"]]
        # Every input is read first, so that a wrong folder does not end a run that is half done.
        measures = {name: MEASURES[name](data) for name in options.measures or MEASURES}
    except (DataError, SubjectFailed) as error:
        parser.error(str(error))
    names = [subject.name for subject in subjects]
    if len(set(names)) < len(names):
        parser.error("each --server needs a name of its own")

    report = Report(names, {"scale": options.scale, "seed": options.seed})
    with Web() as web:
        for name, measure in measures.items():
            for subject in subjects:
                note(f"{name}: {subject.name}")
                try:
                    report.add(subject.name, measure(subject, web))
                except SubjectFailed as error:
                    report.fail(f"{name}, {subject.name}: {error}")
    return report.finish(options.json)


sys.exit(main())
