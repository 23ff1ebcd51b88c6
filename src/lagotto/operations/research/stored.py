"""Reading a job's stored JSON, which the first release may have written.

That release stored warnings as bare text, and credits in place of usage. The numbers here are its rates. They
describe its data, so they stay as they are whatever is charged today.
"""

import msgspec
from msgspec.structs import replace

from lagotto.operations.research.state import StepRecord
from lagotto.operations.research.types import ResearchOutcome, ResearchReport
from lagotto.operations.usage import OperationUsage
from lagotto.store.jobs import Json
from lagotto.types import Notice, NoticeKind

_OLD_CREDITS_PER_SEARCH = 2
_OLD_LEAST_CREDITS_OF_PRO = 15


def read_record(stored: Json) -> StepRecord:
    record = msgspec.convert(stored, StepRecord)
    if "credits" in stored:
        record = replace(record, answered=stored["credits"] // _OLD_CREDITS_PER_SEARCH)
    if "warnings" in stored:
        kind: NoticeKind = "sources" if record.searched else "answer"
        record = replace(record, notices=[Notice(kind, text) for text in stored["warnings"]])
    return record


def read_outcome(stored: Json) -> ResearchOutcome:
    if "status" not in stored:
        return msgspec.convert(stored, ResearchOutcome)
    report = msgspec.convert(stored, ResearchReport) if stored["status"] == "completed" else None
    # The usage is one that costs what the job was charged.
    credits = stored["usage"]["credits"]
    usage = OperationUsage(
        "research",
        depth="pro" if credits >= _OLD_LEAST_CREDITS_OF_PRO else "mini",
        searches=credits // _OLD_CREDITS_PER_SEARCH,
        reported=report is not None,
    )
    notices = [Notice("answer", text) for text in stored.get("warnings", [])]
    return ResearchOutcome(report, stored.get("error") or "", notices, usage)
