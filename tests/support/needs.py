import os

import pytest


def need(condition, reason):
    """Skip on a user's machine when an outside program or a model is missing. CI must have them all."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
