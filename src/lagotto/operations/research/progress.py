"""A job's steps, as the tool calls of Tavily's stream."""

from lagotto.operations.research.state import ResearchState, Stage
from lagotto.store.jobs import Json


def between(job_id: str, finished: Stage, state: ResearchState) -> list[Json]:
    """The end of the step whose entry is the last of `notes`, and the beginning of the next."""
    record, now = state.records[-1], len(state.records) - 1
    events = []

    def add(kind: str, name: str, step: int, text: str, parent: int | None = None, **more: object) -> None:
        tool = {"name": name, "id": f"{job_id}-{step}", "arguments": text, **more}
        if parent is not None:
            tool["parent_tool_call_id"] = f"{job_id}-{parent}"
        events.append({"type": kind, kind: [tool]})

    # In `pro`, a review and the searches that it asks for are one subtopic.
    in_subtopic = state.pro and finished == "search" and state.rounds > 1
    opens_subtopic = state.pro and finished == "review"

    if finished == "plan":
        add("tool_response", "Planning", now, f"Planned {_count(len(record.queries), 'search', 'searches')}")
    elif finished == "search":
        read = {f.source.identity: f.source.listed() for f in record.findings}
        # Some parsers lose a line that spans two network chunks, so this one is kept short.
        text, sources = f"Read {_count(len(read), 'source', 'sources')}", list(read.values())[:20]
        add("tool_response", "WebSearch", now, text, now - 1 if in_subtopic else None, sources=sources)
        if in_subtopic:
            add("tool_response", "ResearchSubtopic", now - 1, "Followed up the gaps")
    elif opens_subtopic and not record.queries:
        add("tool_response", "ResearchSubtopic", now, "Found nothing more to search for")
    elif finished == "write":
        add("tool_response", "Generating", now, "Wrote the report" if record.report else "Wrote no report")

    if record.next == "plan":
        add("tool_call", "Planning", now + 1, "Planning the research")
    elif record.next == "search":
        text = f"Running {_count(len(record.queries), 'search', 'searches')}"
        add("tool_call", "WebSearch", now + 1, text, now if opens_subtopic else None, queries=record.queries)
    elif record.next == "review" and state.pro:
        add("tool_call", "ResearchSubtopic", now + 1, "Looking for gaps")
    elif record.next == "write":
        add("tool_call", "Generating", now + 1, "Writing the report")
    return events


def describe(event: Json) -> str:
    """An event in one line, for people."""
    tool = event[event["type"]][0]
    return ": ".join(filter(None, [tool["arguments"], "; ".join(tool.get("queries", []))]))


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
