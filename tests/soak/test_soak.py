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


QUIET_SERVER = """
import gc, os, weakref
from pyhdfs_lite.rpc import process

class Garbage:
    def __init__(self):
        self.itself = self

def started(_):
    garbage = Garbage()
    weakref.finalize(garbage, os._exit, 0).atexit = False
    gc.collect()  # It is old when it is dropped, as a job is.

process._COLLECT_EVERY_S = 0.01
process.run_until_stopped(object, started)
"""


def test_a_quiet_server_frees_its_old_cycles():
    subprocess.run([sys.executable, "-c", QUIET_SERVER], check=True, timeout=60)
