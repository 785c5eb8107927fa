"""A job's settings, under Hadoop's names where Hadoop has one. Other keys are its parameters."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any

from mrcluster.job.errors import SettingError
from pyhdfs_lite.errors import SettingsError
from pyhdfs_lite.settings import (
    MAX_BLOCK_BYTES,
    MAX_REPLICATION,
    Size,
    define,
    define_names,
    setting,
    unknown_key,
)

MAX_REDUCERS = 10_000
MIN_MEMORY_MB = 128
_INPUT = "mapreduce.input.fileinputformat"
_OUTPUT = "mapreduce.output.fileoutputformat"
_RESERVED: tuple[str, ...] = (
    "mapreduce.",
    "mapred.",
    "dfs.",
    "fs.",
    "io.",
    "yarn.",
    "hadoop.",
    "mrcluster.",
)
_RESERVED += ("stream.", "jobs.", "store.", "engine.")

# These tune Java, YARN or Hadoop's own buffers, so no result depends on them.
_HARMLESS = (
    "*.java.opts",
    "*.cpu.vcores",
    "*.queuename",
    "*.queue.name",
    "*.job.priority",
    "*.slowstart.*",
    "*.map.output.compress*",
    "mapred.compress.map.output",
    "mapred.output.compression.type",
    f"{_OUTPUT}.compress.type",
    "*io.sort.*",
    "*.sort.spill.percent",
    "*.reduce.shuffle.*",
    "*.jvm.*",
    "mapreduce.job.maps",
    "mapred.map.tasks",
    "mapreduce.job.ubertask.*",
    "mapreduce.job.counters.max",
    "mapreduce.framework.name",
    "mapreduce.fileoutputcommitter.algorithm.version",
    "yarn.app.mapreduce.am.*",
    "io.file.buffer.size",
)


@dataclass(frozen=True)
class JobSettings:
    """The first name of each is the one that it has in `JobSpec.settings`."""

    name: str = setting("", "mapreduce.job.name", "mapred.job.name")
    reducers: int | None = setting(
        None, "mapreduce.job.reduces", "mapred.reduce.tasks", most=MAX_REDUCERS
    )
    map_memory_mb: int = setting(512, "mapreduce.map.memory.mb", least=MIN_MEMORY_MB)
    reduce_memory_mb: int = setting(512, "mapreduce.reduce.memory.mb", least=MIN_MEMORY_MB)
    map_attempts: int = setting(4, "mapreduce.map.maxattempts", "mapred.map.max.attempts", least=1)
    reduce_attempts: int = setting(
        4, "mapreduce.reduce.maxattempts", "mapred.reduce.max.attempts", least=1
    )
    timeout_ms: int = setting(600_000, "mapreduce.task.timeout", "mapred.task.timeout")
    map_speculative: bool = setting(
        True, "mapreduce.map.speculative", "mapred.map.tasks.speculative.execution"
    )
    reduce_speculative: bool = setting(
        True, "mapreduce.reduce.speculative", "mapred.reduce.tasks.speculative.execution"
    )
    max_bad_records: int = setting(0, "mrcluster.max.bad.records")
    profile: bool = setting(False, "mapreduce.task.profile", "mapred.task.profile")
    encoding: str | None = setting(None, "mrcluster.input.encoding")
    encoding_errors: str | None = setting(None, "mrcluster.input.encoding.errors")
    recursive: bool = setting(False, f"{_INPUT}.input.dir.recursive", "mapred.input.dir.recursive")
    max_split: Size | None = setting(
        None, f"{_INPUT}.split.maxsize", "mapred.max.split.size", least=1
    )
    min_split: Size = setting(Size(0), f"{_INPUT}.split.minsize", "mapred.min.split.size")
    delimiter: str | None = setting(None, "textinputformat.record.delimiter")
    separator: str | None = setting(
        None, "mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator"
    )
    compress: bool | None = setting(None, f"{_OUTPUT}.compress", "mapred.output.compress")
    codec: str | None = setting(
        None, f"{_OUTPUT}.compress.codec", "mapred.output.compression.codec"
    )
    block_size: Size | None = setting(
        None, "dfs.blocksize", "dfs.block.size", least=1, most=MAX_BLOCK_BYTES
    )
    replication: int | None = setting(None, "dfs.replication", least=1, most=MAX_REPLICATION)

    @classmethod
    def parse(cls, settings: Mapping[str, str]) -> JobSettings:
        try:
            parsed = define(cls(), "jobs", {k: v for k, v in settings.items() if k in _FIELDS})
            "".encode(parsed.encoding or "utf-8")
            codecs.lookup_error(parsed.encoding_errors or "strict")
        except (SettingsError, LookupError) as error:
            raise SettingError(str(error)) from None
        except ValueError as error:
            raise SettingError(f"That is no name of an encoding or handler: {error}.") from None
        if parsed.codec and _codec_name(parsed.codec) not in COMPRESSIONS:
            raise SettingError(f"The codec {parsed.codec} is not one of {', '.join(COMPRESSIONS)}.")
        return parsed

    @property
    def timeout_s(self) -> float:
        """Zero means no timeout."""
        return self.timeout_ms / 1000

    @property
    def compression(self) -> str | None:
        if self.compress is False or not (self.compress or self.codec):
            return None
        return _codec_name(self.codec or "gzip")


COMPRESSIONS = {"gzip": ".gz", "bz2": ".bz2", "xz": ".xz", "zstd": ".zst"}
_FIELDS = define_names(JobSettings, "jobs")
NAMES = {field.name: field.metadata["names"][0] for field in fields(JobSettings)}
"""The name under which each field of `JobSettings` travels."""


def _codec_name(codec: str) -> str:
    name = codec.removeprefix("org.apache.hadoop.io.compress.").removesuffix("Codec").lower()
    return {"bzip2": "bz2", "zstandard": "zstd", "gz": "gzip", "zst": "zstd"}.get(name, name)


def is_parameter(key: str) -> bool:
    """Whether a key is the job's own, and means nothing to us or to Hadoop."""
    return key not in _FIELDS and not key.lower().startswith(_RESERVED)


def normalise(settings: Mapping[str, Any]) -> dict[str, str]:
    """Give each setting its one name and a text value. Refuse what we would silently ignore."""
    texts = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in settings.items()}
    JobSettings.parse(texts)  # Before the renaming, so that an error has the name that was given.
    result = {}
    for key, text in texts.items():
        if key in _FIELDS:
            key = NAMES[_FIELDS[key]]
        elif not is_parameter(key) and not any(fnmatchcase(key, p) for p in _HARMLESS):
            raise SettingError(str(unknown_key(key, _FIELDS)))
        result[key] = text
    return result
