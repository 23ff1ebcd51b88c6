"""One JSON object a line, on stderr."""

import logging
from datetime import UTC, datetime

import msgspec


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().encode(errors="replace").decode(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info).encode(errors="replace").decode()
        return msgspec.json.encode(line).decode()


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    # Libraries log URLs, and with them queries and passwords, at the lower levels.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("lagotto").setLevel(logging.INFO)
