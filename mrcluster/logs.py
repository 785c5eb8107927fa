"""How every role logs: one record an event, as text or JSON, in a file of bounded size.

A message names its job, attempt or block by id. JSON records repeat those ids as fields, so that a
log store can select by them.
"""

import json
import logging
import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from pyhdfs_lite.settings import Size, setting

MAX_RECORD_CHARACTERS = 16_000
_IDS = {
    "job": re.compile(r"\b(?:job|attempt)(_\d{14}_\d+)"),
    "attempt": re.compile(r"\battempt_\d{14}_\d+_[pmr]_\d+_\d+"),
    "block": re.compile(r"\b[Bb]lock ([0-9a-f]{32})\b"),
}


@dataclass(frozen=True)
class LogSettings:
    """The `log` section of the settings file."""

    json: bool = False
    size: Size = setting(Size(16 << 20), least=64 << 10)


def configure(settings: LogSettings, role: str, node: str, file: Path | None) -> None:
    """Log to `file`, or to stderr, which systemd and Docker keep within bounds themselves."""
    handler = _BoundedFile(file, settings.size) if file else logging.StreamHandler()
    handler.setFormatter(_Json(role, node) if settings.json else _Text())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)


class _BoundedFile(RotatingFileHandler):
    """Keeps the file and one before it. What the process prints follows it to each new file."""

    def __init__(self, file: Path, size_bytes: int) -> None:
        super().__init__(
            file, maxBytes=size_bytes, backupCount=1, encoding="utf-8", errors="backslashreplace"
        )

    def _open(self) -> TextIOWrapper:
        stream = super()._open()
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)
        return stream


def _time(record: logging.LogRecord) -> str:
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Message(logging.Formatter):
    def message(self, record: logging.LogRecord) -> str:
        """With its traceback. A long one loses its middle."""
        text, half = super().format(record), MAX_RECORD_CHARACTERS // 2
        return f"{text[:half]} [...] {text[-half:]}" if len(text) > 2 * half else text


class _Text(_Message):
    def format(self, record: logging.LogRecord) -> str:
        # Further lines are indented, so that a file's name can never pass for a record.
        text = "\n    ".join(self.message(record).splitlines())
        text = re.sub(r"[\0-\b\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)
        return f"{_time(record)} {record.levelname} {text}"


class _Json(_Message):
    def __init__(self, role: str, node: str) -> None:
        super().__init__()
        self._source = {"role": role, "node": node}

    def format(self, record: logging.LogRecord) -> str:
        message = self.message(record)
        fields = {"time": _time(record), "level": record.levelname, **self._source}
        if found := _IDS["job"].search(message):
            fields["job"] = f"job{found[1]}"
        if found := _IDS["attempt"].search(message):
            fields["attempt"] = found[0]
        if found := _IDS["block"].search(message):
            fields["block"] = found[1]
        return json.dumps(fields | {"message": message})
