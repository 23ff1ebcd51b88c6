"""The table of dialects that a server speaks."""

from lagotto.api import openwebui
from lagotto.api.tavily import endpoints as tavily

DIALECTS = [tavily.DIALECT, openwebui.DIALECT]
DEFAULT_DIALECT = tavily.DIALECT  # for the errors of requests that reach no endpoint
