"""What Tavily would charge. Keys' allowances are counted in these credits."""

import math

from lagotto.operations.usage import OperationUsage


def credits_for(usage: OperationUsage) -> int:
    if usage.operation == "research":
        return _research_credits(usage)
    depth_rate = 2 if usage.depth == "advanced" else 1
    if usage.operation == "search":
        return depth_rate
    extracting = math.ceil(usage.pages / 5) * depth_rate
    mapping = math.ceil(usage.pages / 10) * (2 if usage.guided else 1)
    return {"extract": extracting, "map": mapping, "crawl": mapping + extracting}[usage.operation]


def _research_credits(usage: OperationUsage) -> int:
    """A job pays for its searches, which are advanced ones. A report has a least price."""
    searching = 2 * usage.searches
    if not usage.reported:
        return searching
    return max(searching, 15 if usage.depth == "pro" else 4)
