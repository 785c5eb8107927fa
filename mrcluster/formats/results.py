"""A finished job's output, read back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import Any, BinaryIO, cast

import pyarrow as pa

from mrcluster import formats
from mrcluster.api.job import Job
from mrcluster.formats.base import OutputFormat, Part
from mrcluster.formats.streams import Reader, decompressed
from mrcluster.formats.text import Text
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.settings import JobSettings

Files = Iterable[tuple[str, Callable[[], BinaryIO]]]
"""Every file in the output folder: its name there, and a way to open it."""

_PARSERS: dict[Any, Callable[[str], Any]] = {
    int: int,
    float: float,
    bool: "True".__eq__,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
}


def read_pairs(
    job: Job, files: Files, settings: Mapping[str, str], output: str | None = None
) -> Iterator[tuple[Any, Any]]:
    """Text and CSV hold no types, so their sides are text unless the job declares another."""
    format = _format(job, output)
    step = job.steps[-1]
    parse_key, parse_value = (_PARSERS.get(kind) for kind in (step.output_key, step.output_value))
    read = format.read_back
    if isinstance(format, Text) and parse_value and not output:
        read = partial(format.read_back, value_is_last=True)
    for part in _parts(files, settings, output):
        for key, value in read(part):
            if not output:
                key = parse_key(key) if parse_key and isinstance(key, str) else key
                value = parse_value(value) if parse_value and isinstance(value, str) else value
            yield key, value


def read_table(
    job: Job, files: Files, settings: Mapping[str, str], output: str | None = None
) -> pa.Table:
    """The columns are those that the Parquet format would have written."""
    from mrcluster.formats.parquet import Parquet

    if isinstance(_format(job, output), Parquet):
        batches = (b for part in _parts(files, settings, output) for b in Parquet().batches(part))
        tables = [pa.Table.from_struct_array(batch.values) for batch in batches]
        return pa.concat_tables(tables, promote_options="permissive") if tables else pa.table({})
    from mrcluster.formats.tables import pairs_as_table

    return pairs_as_table(read_pairs(job, files, settings, output))


def _format(job: Job, output: str | None) -> OutputFormat:
    if output and output not in job.outputs:
        raise JobDefinitionError(f"The job has no output named {output!r}: {list(job.outputs)}.")
    given = job.outputs[output] if output else job.output_format
    return cast(OutputFormat, formats.resolve(given, "output"))


def _parts(files: Files, settings: Mapping[str, str], output: str | None) -> Iterator[Part]:
    written = replace(JobSettings.parse(settings), encoding=None, encoding_errors=None)
    found = ((re.match(rf"{output or 'part'}-([mr]-)?(\d+)", file[0]), file) for file in files)
    for *_, (name, opener) in sorted((m[1] or "", int(m[2]), file) for m, file in found if m):
        with opener() as stream:
            size = stream.seek(0, 2)
            stream.seek(0)
            whole = cast(BinaryIO, Reader(stream, lambda error: error, size))
            yield Part(name, decompressed(whole, name), written)
