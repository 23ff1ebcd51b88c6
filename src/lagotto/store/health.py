"""How each store is doing, in words for its operator."""

import logging

from msgspec import Struct

log = logging.getLogger("lagotto.store")


class Check(Struct, frozen=True):
    name: str
    ok: bool
    fix: str = ""  # what is wrong, and the step that mends it


class Health:
    """Logs an outage when it begins and when it ends, rather than at every call."""

    def __init__(self, name: str) -> None:
        self.check = Check(name, ok=True)

    def failed(self, fix: str) -> None:
        if self.check.ok:
            log.warning("%s", fix)
        self.check = Check(self.check.name, ok=False, fix=fix)

    def worked(self) -> None:
        if not self.check.ok:
            log.info("%s works again", self.check.name)
            self.check = Check(self.check.name, ok=True)
