import random
import subprocess
import sys

import pytest

from tests.soak.gauges import keeps_rising
from tests.soak.soak import soak


@pytest.mark.slow
def test_a_short_soak_loses_nothing_and_leaves_nothing():
    run = soak(duration_s=8, seed=1, cores=8)
    assert not run.problems, run.summary()
    assert run.outcomes["put"]["ok"]
    assert {"fault", "job"} <= {what.split()[0] for what in run.outcomes}


@pytest.mark.parametrize(
    ("level", "leaks"),
    [
        (lambda n: 20, False),
        (lambda n: min(n, 40), False),
        (lambda n: 20 + 30 * (n > 150), False),
        (lambda n: 20 + n / 15, True),
    ],
    ids=["flat", "warming up", "one step", "a slow leak"],
)
def test_only_a_steady_rise_counts_as_a_leak(level, leaks):
    rng = random.Random(0)
    values = [level(n) + rng.choice([0, 0, 1, 2, 50]) for n in range(216)]
    assert keeps_rising("worker handles", values) == leaks


SERVER = """
import gc, os, weakref
from pyhdfs_lite.rpc import run_until_stopped

class Garbage:
    def __init__(self):
        self.itself = self

def started(_):
    first = weakref.ref(Garbage())
    for _ in range(10_000):
        Garbage()
    os._exit(first() is not None)

gc.set_threshold(100_000)  # As the command that starts a server does.
run_until_stopped(object, started)
"""


def test_a_server_collects_its_cycles():
    subprocess.run([sys.executable, "-c", SERVER], check=True)
