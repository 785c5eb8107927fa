"""Parquet."""

from __future__ import annotations

import io
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mrcluster.columns import batches
from mrcluster.columns import column as col
from mrcluster.columns.column import EmitError
from mrcluster.formats.base import InputFormat, OutputFormat, Part, Records, Write, Writer
from mrcluster.formats.tables import TableWriter, rows_as_pairs
from mrcluster.job.errors import InputError, JobDefinitionError
from mrcluster.job.settings import JobSettings

_BATCH_BYTES, _ROW_GROUP_BYTES = 2 << 20, 24 << 20
_CODECS = ("snappy", "gzip", "zstd", "none")
_TYPES = col.ARROW_TYPES | {datetime: pa.timestamp("us")}


@dataclass
class Parquet(InputFormat, OutputFormat):
    """Reads `(row number, row)`. `columns` selects on input, and names the columns on output."""

    columns: Sequence[str] | None = None
    types: Mapping[str, Any] | None = None
    """On output: Python or Arrow types by column, in place of those of the first rows."""
    compresses_itself = True
    has_keys = False

    def __post_init__(self) -> None:
        if self.compression not in (None, *_CODECS):
            raise JobDefinitionError(f"Parquet's `compression` is one of {', '.join(_CODECS)}.")
        if isinstance(self.columns, str):
            self.columns = [self.columns]
        for kind in (self.types or {}).values():
            if not isinstance(_TYPES.get(kind, kind), pa.DataType):
                raise JobDefinitionError(
                    f"Parquet's `types` can't hold {kind!r}. Give bool, int, float, str, bytes, "
                    "date, datetime or an Arrow type, such as pa.decimal128(12, 2)."
                )

    def cuts(
        self, size_bytes: int, split_bytes: int, settings: JobSettings, opened: Callable[[], Part]
    ) -> Iterator[int]:
        previous = 0
        if size_bytes > split_bytes:
            with _open(opened()) as file:
                for start in _row_group_starts(file)[1:]:
                    if start // split_bytes > previous // split_bytes:
                        yield (previous := start)

    def batches(self, part: Part) -> Iterator[Records]:
        with _open(part) as file:
            names = file.schema_arrow.names
            if missing := [name for name in self.columns or () if name not in names]:
                raise InputError(f"{part.name} has no column {missing[0]!r}. It has {names}.")
            row = 0
            for index, start in enumerate(_row_group_starts(file)):
                group = file.metadata.row_group(index)
                if part.start <= start < part.end and group.num_rows:
                    size = group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)
                    size, at = max(1, min(size, 1 << 15)), row
                    for batch in file.iter_batches(size, [index], self.columns, use_threads=False):
                        rows = batches.decoded(batch.to_struct_array())
                        yield Records(np.arange(at, at + len(batch)), rows)
                        at += len(batch)
                row += group.num_rows

    def writer(self, write: Write, settings: JobSettings) -> Writer:
        codec = self.compression or settings.compression or "snappy"
        if codec not in _CODECS:
            raise JobDefinitionError(f"Parquet can't use {codec}, only {', '.join(_CODECS)}.")
        return _Writer(self, write, codec)

    def part_name(self, output: str, kind: str, index: int) -> str:
        return f"{super().part_name(output, kind, index)}.parquet"

    def read_back(self, part: Part) -> Iterator[tuple[Any, Any]]:
        for batch in Parquet().batches(part):
            yield from rows_as_pairs(col.to_objects(batch.values))


@contextmanager
def _open(part: Part) -> Iterator[pq.ParquetFile]:
    with ExitStack() as stack:
        stream: Any = part.stream
        if not stream.seekable():
            stream = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(part.stream, stream)
        try:
            yield pq.ParquetFile(
                stream, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{part.name} is damaged or is not Parquet ({error})") from None


def _row_group_starts(file: pq.ParquetFile) -> list[int]:
    """Each belongs to exactly one split, whatever a writer put in these fields."""
    firsts = (file.metadata.row_group(i).column(0) for i in range(file.num_row_groups))
    return [max(first.dictionary_page_offset or first.data_page_offset, 0) for first in firsts]


class _Sink(io.RawIOBase):
    def __init__(self, write: Write) -> None:
        self._write = write

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if not self.closed:
            self._write(data)
        return len(data)


class _Writer(TableWriter):
    def __init__(self, options: Parquet, write: Write, codec: str) -> None:
        super().__init__(options.columns, _ROW_GROUP_BYTES)
        self._types = {n: _TYPES.get(t, t) for n, t in (options.types or {}).items()}
        self._sink, self._codec = _Sink(write), codec
        self._file: pq.ParquetWriter | None = None

    def write_rows(self, parts: list[list[Any]]) -> None:
        if not parts:
            return  # A file without rows has no types, and would clash with the other parts.
        if unknown := [name for name in self._types if name not in self.names]:
            raise EmitError(
                f"Parquet's `types` names no column {unknown[0]!r} of {self.names}. If only later "
                "rows have it, list them all in `columns`."
            )
        try:
            tables = [pa.table(list(map(batches.to_arrow, cells)), self.names) for cells in parts]
            table = pa.concat_tables(tables, promote_options="permissive")
            if self._file is None:
                schema = pa.schema(
                    [(f.name, self._types.get(f.name, f.type)) for f in table.schema]
                )
                self._file = pq.ParquetWriter(
                    self._sink, schema, compression=self._codec, write_page_checksum=True
                )
            elif not self._types.keys() >= set(self.names):
                self._check_fits(table.schema, self._file.schema)
            self._file.write_table(table.cast(self._file.schema).combine_chunks())
        except pa.ArrowException as error:
            raise EmitError(
                f"The rows don't fit one Parquet schema ({error}). Keep each column to one type, "
                "and name it in Parquet(types={...}) if the first rows don't show it."
            ) from None

    def _check_fits(self, rows: pa.Schema, file: pa.Schema) -> None:
        """A cast alone would turn numbers into text, and drop a struct's new fields."""
        for field in rows:
            if field.name not in self._types:
                known = pa.schema([file.field(field.name)])
                both = pa.unify_schemas([known, pa.schema([field])], promote_options="permissive")
                if both != known:
                    raise pa.ArrowInvalid(f"{field.name} was {known[0].type}, then {field.type}")

    def close(self) -> None:
        self.flush()
        if self._file is not None:
            self._file.close()

    def __del__(self) -> None:
        self._sink.close()  # After a failure, Arrow would still write its footer.
