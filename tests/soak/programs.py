"""The jobs that the soak runs."""

import os
import signal
import time

import pyarrow.compute as pc

from mrcluster import Job, Step, batch, reducers


def words(_, line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


@batch
def batch_words(_, lines):
    return pc.list_flatten(pc.ascii_split_whitespace(lines)), 1


def by_count(word, count):
    yield count, 1


def whole_line(_, line):
    yield line, None


def noisy(_, line):
    print(line)
    yield None, line.upper()


def raises(_, line):
    raise ValueError("on purpose")


def dies(_, line):
    os.kill(os.getpid(), signal.SIGKILL)


def sleeps(_, line):
    time.sleep(3600)


count = Job(words, total, total, reducers=2)
batch_count = Job(batch_words, reducer=reducers.Sum, reducers=3)
histogram = Job(steps=[Step(words, reducer=total), Step(by_count, reducer=reducers.Sum)])
sort = Job(whole_line, reducer=reducers.Identity, total_order=True, reducers=3)
map_only = Job(noisy)
raising, dying, sleeping = Job(raises), Job(dies), Job(sleeps)
