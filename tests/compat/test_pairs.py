"""The column-wise JSON protocol gives what reading and writing line by line gives."""

import json
from itertools import groupby

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from mrcluster.columns import column as col
from mrcluster.columns.groups import Groups
from mrcluster.compat import lines
from mrcluster.compat.mrjob import pairs
from mrcluster.compat.mrjob.api.protocol import JSONProtocol

texts = st.text() | st.text('a"\\\x7f\x00\n\ud800~ ')
scalars = st.none() | st.booleans() | st.integers() | st.floats() | texts
anything = scalars | st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=2)


class Gathered(list):
    def pairs(self, keys, values):
        self.extend(col.to_objects(lines.of_pairs(keys, values)))


@given(st.lists(st.tuples(texts, st.just(1))) | st.lists(st.tuples(anything, anything)))
def test_pairs_are_written_as_the_protocol_writes_them(given_pairs):
    written, write = Gathered(), JSONProtocol().write
    writer = pairs.PairWriter(write, written)
    writer.drain(given_pairs)
    writer.flush()
    assert written == [write(key, value) for key, value in given_pairs]


@given(st.lists(st.lists(st.sampled_from([0, 1, 1.0, True, "a", [1], None]), min_size=1)))
def test_a_group_is_a_run_of_equal_keys_wherever_batches_end(batches):
    stream, everything = [], []
    for keys in batches:
        values = range(len(everything), len(everything) + len(keys))
        everything += zip(keys, values, strict=True)
        sides = [pa.array([json.dumps(x).encode() for x in side]) for side in (keys, values)]
        stream.append(Groups(sides[0], np.ones(len(keys), np.int64), sides[1]))
    expected = [(k, [v for _, v in same]) for k, same in groupby(everything, lambda pair: pair[0])]
    assert [(key, list(values)) for key, values in pairs.grouped_json(stream)] == expected
