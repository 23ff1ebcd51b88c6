"""A model that plays its part in research well."""

import json
import re

from tests.llm.server import Say

QUESTION = "How are truffles found, and what do they cost?"
PLAN = ["truffle hunting dogs", "truffle prices"]
GAP = "truffle season"
SCHEMA = {
    "properties": {"animal": {"type": "string", "description": "What finds them"}},
    "required": ["animal"],
}

PAGES = {
    "dogs": ("Truffle hunting dogs", "Truffles are found by trained dogs, which smell them under oaks.[12]"),
    "prices": ("Truffle prices", "White truffles cost about 3,000 euros a kilogram at the market in Alba."),
    "season": (
        "Truffle season",
        "The season in which white truffles are found runs from October to January.",
    ),
}


def task_of(asked):
    tasks = {"You plan": "plan", "You review": "review", "Write a report": "write"}
    return next((task for words, task in tasks.items() if asked.instructions.startswith(words)), "object")


def researcher(asked):
    task = task_of(asked)
    if task == "plan":
        return Say(json.dumps({"queries": PLAN}))
    if task == "review":
        return Say(json.dumps({"queries": [GAP]}))
    if task == "object":
        return Say('Here it is:\n```json\n{"animal": "dog"}\n```')
    number = {title: n for n, title in re.findall(r'<source number="(\d+)">\n(.*)', asked.data)}
    return Say(
        f"They cost a lot [{number['Truffle prices']}]. Dogs find them [{number['Truffle hunting dogs']}]. "
        "Pigs can fly [99].\u2028Très bien. " + "And so on. " * 30
    )
