"""Input and output as Hadoop Streaming has them."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from mrcluster.columns import column as col
from mrcluster.columns.column import Column
from mrcluster.compat import lines
from mrcluster.compat.conf import StepConf, java_class
from mrcluster.formats import rendering, text
from mrcluster.formats.base import (
    BadRecord,
    InputFormat,
    OutputFormat,
    Part,
    Records,
    Write,
    Writer,
)
from mrcluster.formats.streams import compression_of
from mrcluster.job.errors import SettingError
from mrcluster.job.settings import JobSettings

_INPUT_FORMATS = "TextInputFormat", "KeyValueTextInputFormat", "NLineInputFormat"


class Lines(text.Bytes):
    """A task reads one file, since a script learns its name once. Only `--encoding` decodes."""

    shares_splits = False
    drops_bom = True

    def is_wide(self, settings: JobSettings) -> bool:
        return text.Text().is_wide(settings)

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        if not part.settings.encoding:
            yield from super().batches(part)
            return
        for batch in self.decoded(part, self.ends(part.settings), self.is_aligned(part.settings)):
            if isinstance(batch, Records):
                encoded = list(map(rendering.to_bytes, batch.objects()[1]))
                batch = replace(batch, values=pa.array(encoded, pa.binary()))
            yield batch


@dataclass
class NLines(Lines, text.NLines):
    pass


def input_format(name: str | None, conf: StepConf) -> tuple[InputFormat, bool]:
    """The format of that class, and whether a mapper gets each line's offset before it."""
    kind = java_class("The input format", name or _INPUT_FORMATS[0], *_INPUT_FORMATS)
    if kind == "NLineInputFormat":
        return NLines(lines=conf.lines_per_map), not conf.ignores_input_key
    if kind == "KeyValueTextInputFormat" and (
        conf.ignores_input_key or conf.map_input_separator != b"\t"
    ):
        raise SettingError(
            "With KeyValueTextInputFormat, stream.map.input.ignoreKey and "
            "stream.map.input.field.separator are not supported. Cut the line in the mapper."
        )
    return Lines(), kind == "TextInputFormat" and conf.ignores_input_key is False


class LocalCopies(InputFormat):
    """`(path of a decompressed copy in the task's folder, the file's name)` for each file."""

    shares_splits = False

    def read(self, file: BinaryIO, name: str) -> Iterator[tuple[str, str]]:
        base = Path(name.partition("?")[0] if "://" in name else name)
        copy = Path(".input", base.stem if compression_of(name) else base.name).absolute()
        copy.parent.mkdir(exist_ok=True)
        with copy.open("wb") as target:
            shutil.copyfileobj(file, target, 1 << 20)
        yield str(copy), name


@dataclass(kw_only=True)
class Parts(OutputFormat):
    """Each value is a line. Files are `part-00000`, with or without reducers."""

    lazy: bool = False
    """Whether a task that writes no line makes no file."""

    def part_name(self, output: str, kind: str, index: int) -> str:
        return f"{output}-{index:05}"

    def encode_batch(self, keys: pa.Array, values: Column) -> Any:
        return lines.text(col.spread(values))

    def writer(self, write: Write, settings: JobSettings) -> Writer:
        if self.lazy:
            return super().writer(lambda data: len(data) and write(data), settings)
        return super().writer(write, settings)

    def read_back(self, part: Part) -> Iterator[tuple[Any, Any]]:
        return text.Text().read_back(part)


def output_format(name: str | None, lazy: bool = False) -> Parts:
    java_class("The output format", name or "TextOutputFormat", "TextOutputFormat")
    return Parts(lazy=lazy)
