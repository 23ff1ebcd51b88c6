import os

import pytest


def need(condition, reason):
    """Skip on a user's machine when an outside program or a model is missing. CI must have them all."""
    if not condition:
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)
