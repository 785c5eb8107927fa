"""Naming a bad record by file and line, and saving it if the job may go on without it."""

from __future__ import annotations

import json
from contextlib import ExitStack, suppress
from typing import Any

from mrcluster.columns.column import shorten
from mrcluster.formats.base import Write
from mrcluster.formats.lines import LineCounter
from mrcluster.proto.task_pb2 import Failure, InputFile, Location
from mrcluster.task.assignment import Assignment
from mrcluster.task.counters import count
from mrcluster.task.faults import TaskFailure, printable

# A line's number takes reading all that is before it. Further in than this, its offset is shown.
_COUNT_TO_FAIL_BYTES, _COUNT_TO_SKIP_BYTES = 16 << 30, 256 << 20


class BadRecordLog:
    def __init__(self, work: Assignment, write: Write) -> None:
        self._work, self._write = work, write
        self._file = InputFile()
        self._opened = ExitStack()
        self._lines: LineCounter | None = None
        self.may_skip = work.settings.max_bad_records > 0
        self.skipped = 0
        self.first: Failure | None = None

    def enter(self, file: InputFile) -> None:
        self.close()
        self._file = file

    def close(self) -> None:
        self._opened.close()
        self._lines = None

    def locate(
        self, failure: TaskFailure, position: int, record: Any, reach: int = _COUNT_TO_FAIL_BYTES
    ) -> TaskFailure:
        where = self.location(position, record)
        where.line = self.line(position, reach)
        failure.failure.location.CopyFrom(where)
        return failure

    def location(self, position: int, record: Any) -> Location:
        step = self._work.task.step
        if isinstance(record, bytes):
            with suppress(UnicodeDecodeError):
                record = record.decode()
        return Location(
            file=f"the output of step {step} ({self._file.name.rpartition('/')[2]})"
            if step
            else self._file.name,
            position=position,
            record=printable(shorten(record)),
        )

    def skip(self, failure: TaskFailure, position: int, record: Any) -> None:
        budget = self._work.settings.max_bad_records
        if self.skipped == budget:
            failure.failure.message += (
                f"\nThat is more than the {budget} bad records that --max-bad-records allows."
                if budget
                else "\nTo skip such records and save them, give --max-bad-records N."
            )
            raise self.locate(failure, position, record)
        found = self.locate(failure, position, record, _COUNT_TO_SKIP_BYTES).failure
        self.skipped += 1
        self.first = self.first or found
        count(self._work.state, "MAP_SKIPPED_RECORDS", 1)
        entry = {
            "file": found.location.file,
            "line": found.location.line or None,
            "position": position,
            "error": found.traceback.strip().rpartition("\n")[2] or found.message,
            "record": record,
        }
        try:
            text = json.dumps(entry, default=_as_text)
        except (TypeError, ValueError):
            text = json.dumps(entry | {"record": repr(record)})
        self._write(f"{text}\n".encode())

    def line(self, position: int, reach: int = _COUNT_TO_SKIP_BYTES) -> int:
        format = self._work.input_format(self._file)
        if self._work.task.step or (format.has_offsets and position > reach and not self._lines):
            return 0
        if not format.has_offsets:
            return position + 1
        if self._lines is None or position < self._lines.offset:
            self.close()
            part, _ = self._opened.enter_context(self._work.open(self._file))
            self._lines = LineCounter(format.text_stream(part))
        return self._lines.line_at(position)


def _as_text(value: Any) -> str:
    """Bytes that are not UTF-8 become the escapes that `surrogateescape` turns back into them."""
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
