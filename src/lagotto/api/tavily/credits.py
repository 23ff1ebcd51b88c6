"""What Tavily would charge. Keys' allowances are counted in these credits."""

import math

from lagotto.operations.usage import OperationUsage


def credits_for(usage: OperationUsage) -> int:
    depth_rate = 2 if usage.depth == "advanced" else 1
    if usage.operation == "search":
        return depth_rate
    extracting = math.ceil(usage.pages / 5) * depth_rate
    mapping = math.ceil(usage.pages / 10) * (2 if usage.guided else 1)
    return {"extract": extracting, "map": mapping, "crawl": mapping + extracting}[usage.operation]
