"""Child processes, which do the work that is heavy or that handles strangers' bytes."""

import os
from fnmatch import fnmatchcase

# What any program needs in order to start, on Linux, macOS and Windows, and what measures test coverage.
_ALLOWED_VARIABLES = (
    *("PATH", "HOME", "LANG", "LC_*", "TMPDIR", "TEMP", "TMP", "LD_*", "DYLD_*"),
    *("SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA"),
    *("PYTHON*", "COVERAGE_*"),
)


def child_environment(*also_allowed: str, **values: str) -> dict[str, str]:
    """The environment for a child process, which holds none of the server's secrets.

    `also_allowed` names further variables to pass on, in capitals and with `*` for any letters.
    `values` are set whatever our own environment says.
    """
    patterns = _ALLOWED_VARIABLES + also_allowed
    inherited = {name: value for name, value in os.environ.items() if _matches_any(name, patterns)}
    return inherited | values


def _matches_any(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name.upper(), pattern) for pattern in patterns)
