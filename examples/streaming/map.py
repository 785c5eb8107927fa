#!/usr/bin/env python3
"""Word count's mapper for Hadoop Streaming: lines in, `word<TAB>1` out."""

import sys

for line in sys.stdin:
    for word in line.split():
        print(f"{word}\t1")
