"""The Hadoop properties that say how a step's lines are cut, partitioned and ordered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from mrcluster.api.code import batch
from mrcluster.columns.column import Integers
from mrcluster.compat import keyfields
from mrcluster.compat.keyfields import KeyField
from mrcluster.compat.lines import Cut
from mrcluster.job.errors import SettingError
from mrcluster.job.settings import normalise
from pyhdfs_lite.settings import unknown_key

PARTITIONER = "mapred.partitioner.class"
_COMPARATOR = "mapreduce.job.output.key.comparator.class"
_PARTITION_OPTIONS = "mapreduce.partition.keypartitioner.options"
_COMPARE_OPTIONS = "mapreduce.partition.keycomparator.options"
_FIELD_SEPARATOR = "mapreduce.map.output.key.field.separator"
_LINES_PER_MAP = "mapreduce.input.lineinputformat.linespermap"
_TRAILING = "mrcluster.streaming.trailing.separator"
_DEFAULTS = {
    PARTITIONER: "HashPartitioner",
    _COMPARATOR: "",
    _PARTITION_OPTIONS: "",
    _COMPARE_OPTIONS: "",
    _FIELD_SEPARATOR: "\t",
    _LINES_PER_MAP: "1",
    _TRAILING: "false",
    "num.key.fields.for.partition": "0",
    "stream.map.input.ignoreKey": "",
    "stream.map.input.field.separator": "\t",
    "stream.map.output.field.separator": "\t",
    "stream.reduce.input.field.separator": "\t",
    "stream.reduce.output.field.separator": "\t",
    "stream.num.map.output.key.fields": "1",
    "stream.num.reduce.output.key.fields": "1",
    "stream.map.input": "text",
    "stream.map.output": "text",
    "stream.reduce.input": "text",
    "stream.reduce.output": "text",
    "stream.non.zero.exit.is.failure": "true",
    "stream.stderr.reporter.prefix": "reporter:",
    "stream.jobconf.truncate.limit": "",
}
NEW_NAMES = {
    "mapreduce.job.partitioner.class": PARTITIONER,
    "mapred.output.key.comparator.class": _COMPARATOR,
    "mapred.text.key.partitioner.options": _PARTITION_OPTIONS,
    "mapred.text.key.comparator.options": _COMPARE_OPTIONS,
    "map.output.key.field.separator": _FIELD_SEPARATOR,
    "mapred.line.input.format.linespermap": _LINES_PER_MAP,
}


def split_properties(given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Those for `StepConf`, and those for the engine, which refuses any that nobody would read."""
    own, rest = {}, {}
    for key, value in given.items():
        if (name := NEW_NAMES.get(key, key)) in _DEFAULTS:
            own[name] = value
        elif key.startswith("stream."):
            raise SettingError(str(unknown_key(key, _DEFAULTS)))
        else:
            rest[key] = value
    return own, normalise(rest)


def java_class(what: str, given: str, *known: str) -> str:
    """The short name of one of the classes of Hadoop's that have a counterpart here."""
    package, _, name = given.rpartition(".")
    if name not in known or not f"{package or 'org.apache.hadoop'}.".startswith("org.apache."):
        raise SettingError(
            f"{what} {given} is not supported: mrcluster runs no Java. "
            f"It has Hadoop's {', '.join(known)}."
        )
    return name


@dataclass(frozen=True)
class StepConf:
    map_cut: Cut = field(default_factory=Cut)
    reduce_cut: Cut = field(default_factory=Cut)
    map_input_separator: bytes = b"\t"
    reduce_input_separator: bytes = b"\t"
    field_separator: bytes = b"\t"
    partition_fields: tuple[KeyField, ...] | None = None
    """None for the default partitioner."""
    order_fields: tuple[KeyField, ...] = ()
    by_line: bool = True
    """Whether whole lines are the shuffle's keys, which puts each key's values in order too."""
    pads: bool = False
    is_last: bool = True
    ignores_input_key: bool | None = None
    lines_per_map: int = 1
    checks_exit: bool = True
    reporter_prefix: bytes = b"reporter:"
    properties: Mapping[str, str] = field(default_factory=dict)
    """For the environment, beyond the job's settings."""
    variables: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, own: Mapping[str, str]) -> StepConf:
        read = _Reader(_DEFAULTS | dict(own))
        for name in ("map.input", "map.output", "reduce.input", "reduce.output"):
            if (io := read.values[f"stream.{name}"]).lower() != "text":
                raise SettingError(f"stream.{name}={io} is not supported. Only `text` is.")
        order: tuple[KeyField, ...] = ()
        if comparator := read.values[_COMPARATOR]:
            java_class("The comparator", comparator, "KeyFieldBasedComparator")
            order = keyfields.parse(_COMPARE_OPTIONS, read.values[_COMPARE_OPTIONS])
        ignores_key = "stream.map.input.ignoreKey"
        return cls(
            map_cut=read.cut("map"),
            reduce_cut=read.cut("reduce"),
            map_input_separator=read.separator("stream.map.input.field.separator"),
            reduce_input_separator=read.separator("stream.reduce.input.field.separator"),
            field_separator=read.separator(_FIELD_SEPARATOR),
            partition_fields=read.partition_fields(),
            order_fields=order,
            pads=read.flag(_TRAILING),
            ignores_input_key=read.flag(ignores_key) if ignores_key in own else None,
            lines_per_map=read.number(_LINES_PER_MAP, 1),
            checks_exit=read.flag("stream.non.zero.exit.is.failure"),
            reporter_prefix=read.separator("stream.stderr.reporter.prefix"),
            properties=dict(own),
        )

    def keeping_value_order(self) -> StepConf:
        """Shuffle keys and values apart, so that values stay in input order, if nothing forbids."""
        plain = self.map_cut == Cut() and self.reduce_input_separator == b"\t"
        return replace(self, by_line=not plain)

    def step_options(self) -> dict[str, Any]:
        """Lines cut at a tab are in the order of their keys when they are in their own order."""
        is_natural = self.map_cut.separator == b"\t" and not self.order_fields
        return {"partitioner": self.partitions, "sort_key": None if is_natural else self.order}

    def keys(self, shuffled: pa.Array) -> pa.Array:
        return self.map_cut.keys(shuffled) if self.by_line else shuffled

    @batch
    def partitions(self, shuffled: pa.Array, reducers: int) -> Integers:
        keys, fields = self.keys(shuffled), self.partition_fields
        if fields is None:
            return keyfields.text_hashes(keys) % reducers
        return keyfields.field_hashes(keys, fields, self.field_separator) % reducers

    @batch
    def order(self, shuffled: pa.Array) -> pa.Array:
        """Keys that the comparator finds equal are in byte order, so that each stays together."""
        fields = (*self.order_fields, KeyField()) if self.order_fields else ()
        keys = self.keys(shuffled)
        return keyfields.order(keys, fields, self.field_separator) if fields else keys


@dataclass
class _Reader:
    values: Mapping[str, str]

    def number(self, name: str, least: int) -> int:
        value = self.values[name].strip()
        if not (value.isdecimal() and len(value) < 10 and int(value) >= least):
            raise SettingError(f"{name} must be a whole number from {least}, not {value!r}.")
        return int(value)

    def flag(self, name: str) -> bool:
        value = self.values[name].strip().lower()
        if value not in ("true", "false"):
            raise SettingError(f"{name} must be true or false, not {value!r}.")
        return value == "true"

    def separator(self, name: str) -> bytes:
        if not self.values[name]:
            raise SettingError(f"{name} can't be empty.")
        return self.values[name].encode(errors="surrogateescape")

    def cut(self, side: str) -> Cut:
        return Cut(
            self.separator(f"stream.{side}.output.field.separator"),
            self.number(f"stream.num.{side}.output.key.fields", 1),
        )

    def partition_fields(self) -> tuple[KeyField, ...] | None:
        known = "HashPartitioner", "KeyFieldBasedPartitioner"
        if java_class("The partitioner", self.values[PARTITIONER], *known) == known[0]:
            return None
        if count := self.number("num.key.fields.for.partition", 0):
            return (KeyField(last=count),)
        return keyfields.parse(_PARTITION_OPTIONS, self.values[_PARTITION_OPTIONS])
