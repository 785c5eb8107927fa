#!/usr/bin/env python3
"""Word count's reducer for Hadoop Streaming. Lines arrive sorted, so a word's are together."""

import sys
from itertools import groupby

pairs = (line.split("\t") for line in sys.stdin)
for word, group in groupby(pairs, key=lambda pair: pair[0]):
    print(f"{word}\t{sum(int(count) for _, count in group)}")
