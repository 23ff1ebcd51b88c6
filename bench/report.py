"""Figures side by side: as a Markdown table, and as the JSON that `bench.chart` draws."""

import json
import math
import platform
import re
import sys
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Figure:
    label: str
    unit: str
    better: str | None = None  # "higher" or "lower"; None for a figure that only gives context


@dataclass
class Report:
    columns: list[str]
    options: dict
    rows: dict[Figure, dict[str, float]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def add(self, column, figures):
        for figure, value in figures.items():
            self.rows.setdefault(figure, {})[column] = round(value, 4)

    def fail(self, message):
        self.failures.append(message)
        note(f"failed: {message}")

    def finish(self, path, **more):
        """Print the table, save the JSON if there is a path, and give the exit code."""
        machine = hardware()
        print(f"| | {' | '.join(self.columns)} |\n|---|{'---:|' * len(self.columns)}")
        for figure, values in self.rows.items():
            cells = (number(values.get(column)) for column in self.columns)
            print(f"| {figure.label} ({figure.unit}) | {' | '.join(cells)} |")
        print(f"\n{describe(machine)}", *(f"Failed: {failure}" for failure in self.failures), sep="\n")
        if path:
            document = {
                "date": date.today().isoformat(),
                "hardware": machine,
                "options": self.options,
                "columns": self.columns,
                "figures": [asdict(figure) | {"values": values} for figure, values in self.rows.items()],
                "failures": self.failures,
                **more,
            }
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        return 1 if self.failures else 0


def note(text):
    print(text, file=sys.stderr, flush=True)


def number(value):
    if value is None:
        return "no figure"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def percentile(values, share):
    """By nearest rank, so it is always a value that was measured."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def percent(outcomes):
    outcomes = list(outcomes)
    return 100 * sum(outcomes) / len(outcomes)


def hardware():
    cpus = Path("/proc/cpuinfo")
    named = cpus.exists() and re.search(r"model name\s*: (.+)", cpus.read_text())
    process = psutil.Process()
    return {
        "cpu": named[1] if named else platform.processor() or platform.machine(),
        "cores": len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": platform.system(),
        "python": platform.python_version(),
    }


def describe(machine):
    return "{cpu}, {cores} cores, {memory_gb} GB, {system}, Python {python}".format_map(machine)
