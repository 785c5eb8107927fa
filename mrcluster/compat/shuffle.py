"""Lines on their way into the engine's shuffle or output, and out of the shuffle again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.api.code import Role
from mrcluster.api.context import Context
from mrcluster.columns.column import Column, Constant, Integers
from mrcluster.columns.groups import Groups
from mrcluster.columns.sorting import argsort
from mrcluster.columns.texts import split
from mrcluster.compat import lines
from mrcluster.compat.conf import StepConf
from mrcluster.job.counter_groups import TASK_COUNTERS
from mrcluster.job.settings import NAMES

_CHUNK_BYTES = 2 << 20


class Outlet:
    """Takes what a mapper, combiner or reducer wrote. Past the shuffle, a pair is (None, line)."""

    def __init__(self, conf: StepConf, role: Role, context: Context) -> None:
        self._conf, self._write = conf, context.write_batch
        self._shuffles = role != "reducer" and context.reducers > 0
        self._cut = conf.map_cut if role == "mapper" else conf.reduce_cut
        self._separator = b"\t"
        if self._shuffles:
            self._separator = conf.map_cut.separator
        elif conf.is_last:
            self._separator = context.params.get(NAMES["separator"], "\t").encode()

    def text(self, texts: Iterable[bytes]) -> None:
        for text in texts:
            self.lines(split(text))

    def lines(self, written: pa.Array) -> None:
        if not len(written):
            return
        written = self._cut.rejoined(written, self._separator, self._conf.pads)
        if not self._shuffles:
            self._write(None, written)
        elif self._conf.by_line:
            self._write(written, None)
        else:
            keys, values = self._conf.map_cut.pairs(written)
            self._write(keys, lines.condensed(values))

    def pairs(self, keys: pa.Array, values: Column) -> None:
        """The two sides of lines that have exactly one tab."""
        if self._shuffles and not self._conf.by_line and self._cut == self._conf.map_cut:
            self._write(keys, values.value if isinstance(values, Constant) else values)
        else:
            self.lines(lines.of_pairs(keys, values))


def in_order(
    stream: Iterable[Groups], conf: StepConf, role: Role, context: Context
) -> Iterator[Groups]:
    """What a reducer or a combiner is to read, sorted."""
    if role == "combiner":
        for groups in stream:
            rows = argsort(groups.keys)
            if order := conf.step_options()["sort_key"]:
                rows = rows[argsort(order(groups.keys.take(rows)))]
            yield groups.take(rows)
    elif conf.by_line:
        yield from _counting_keys(stream, conf, context)
    else:
        yield from stream


def _counting_keys(stream: Iterable[Groups], conf: StepConf, context: Context) -> Iterator[Groups]:
    """The engine counts each distinct line as a group. This takes off all but a key's first."""
    counter = context.counter(TASK_COUNTERS, "REDUCE_INPUT_GROUPS")
    last, continues = None, False
    for groups in stream:
        keys = conf.keys(groups.keys)
        repeats = pc.equal(keys[1:], keys[:-1]).true_count
        counter.increment(-repeats - (keys[0] == last and not continues))
        last, continues = keys[-1], groups.continues
        yield groups


def counted_lines(
    stream: Iterable[Groups], conf: StepConf
) -> Iterator[tuple[pa.Array, Integers | None]]:
    """A reducer's input lines, with how many times each comes, if not once."""
    for groups in stream:
        for chunk in groups.chunks(_CHUNK_BYTES, True):
            if isinstance(chunk.values, Constant):
                found = lines.of_pairs(chunk.keys, chunk.values), chunk.counts
            else:
                found = lines.of_pairs(*chunk.pairs()), None  # type: ignore[assignment]
            yield conf.map_cut.rejoined(found[0], conf.reduce_input_separator), found[1]
