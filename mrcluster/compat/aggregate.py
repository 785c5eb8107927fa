"""`-reducer aggregate`: the mapper writes `FUNCTION:key<TAB>value`."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, groupby, islice, repeat
from operator import itemgetter

import pyarrow as pa

from mrcluster.api.code import StreamReducer
from mrcluster.api.context import Context
from mrcluster.columns import column as col
from mrcluster.columns.groups import Groups
from mrcluster.compat import shuffle
from mrcluster.compat.conf import StepConf
from mrcluster.compat.lines import Cut
from mrcluster.job.errors import MRClusterError

Values = Iterable[tuple[bytes, int]]
"""A key's values in order, each with how many times it came."""
_LINES_AT_A_TIME = 4096


def java_double(number: float) -> bytes:
    """`Double.toString`."""
    if not math.isfinite(number):
        return b"NaN" if math.isnan(number) else b"Infinity" if number > 0 else b"-Infinity"
    if not number or 1e-3 <= abs(number) < 1e7:
        return repr(number).encode()
    digits, exponent = f"{Decimal(repr(number)).normalize():E}".split("E")
    return f"{digits if '.' in digits else f'{digits}.0'}E{int(exponent)}".encode()


def _histogram(values: Values) -> bytes:
    """Of how often each value came: how many, least, median, greatest, mean and deviation."""
    seen: Counter[bytes] = Counter()
    for value, times in values:
        weighted = re.fullmatch(rb"(.+)\t(.*)", value, re.DOTALL)
        seen[weighted[1] if weighted else value] += times * int(weighted[2] if weighted else 1)
    counts = sorted(seen.values())
    mean, squares = sum(counts) / len(counts), 0.0
    for count in counts:
        squares += (count - mean) * (count - mean)
    whole = b"%d\t%d\t%d\t%d" % (len(counts), counts[0], counts[len(counts) // 2], counts[-1])
    return b"\t".join([whole, java_double(mean), java_double(math.sqrt(squares / len(counts)))])


_FUNCTIONS: dict[bytes, Callable[[Values], bytes]] = {
    b"LongValueSum": lambda values: b"%d" % sum(int(value) * times for value, times in values),
    b"LongValueMax": lambda values: b"%d" % max(int(value) for value, _ in values),
    b"LongValueMin": lambda values: b"%d" % min(int(value) for value, _ in values),
    b"DoubleValueSum": lambda values: java_double(math.fsum(float(v) * n for v, n in values)),
    b"StringValueMax": lambda values: max(values)[0],
    b"StringValueMin": lambda values: min(values)[0],
    b"UniqValueCount": lambda values: b"%d" % sum(1 for _ in groupby(values, itemgetter(0))),
    b"ValueHistogram": _histogram,
}


@dataclass
class Aggregate(StreamReducer):
    """It needs no combiner: the shuffle carries equal lines as one, with a count."""

    conf: StepConf

    def run(self, stream: Iterable[Groups], context: Context) -> None:
        ordered = shuffle.in_order(stream, self.conf, "reducer", context)
        rows = chain.from_iterable(self._rows(ordered))
        results = (
            _result(key, map(itemgetter(1, 2), same)) for key, same in groupby(rows, itemgetter(0))
        )
        outlet = shuffle.Outlet(self.conf, "reducer", context)
        while some := list(islice(results, _LINES_AT_A_TIME)):
            outlet.lines(pa.array(some, pa.binary()))

    def _rows(self, stream: Iterable[Groups]) -> Iterator[Iterable[tuple[bytes, bytes, int]]]:
        for given, counts in shuffle.counted_lines(stream, self.conf):
            keys, values = Cut(self.conf.reduce_input_separator).pairs(given)
            times = repeat(1) if counts is None else counts.tolist()
            sides = col.to_objects(keys), col.to_objects(values.fill_null(b""))
            yield zip(*sides, times, strict=False)


def _result(key: bytes, values: Values) -> bytes:
    function, colon, name = key.partition(b":")
    shown = col.shorten(key.decode(errors="replace"))
    if not colon or function not in _FUNCTIONS:
        raise MRClusterError(
            f"The key {shown} does not start with a function and a colon. "
            f"The functions are {b', '.join(_FUNCTIONS).decode()}."
        )
    try:
        return name + b"\t" + _FUNCTIONS[function](values)
    except (ValueError, OverflowError) as error:
        raise MRClusterError(f"A value of the key {shown} can't be used: {error}.") from None
