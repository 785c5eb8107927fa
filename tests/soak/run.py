"""What the threads of a soak share: the cluster, the clock, the pace and the tally."""

import random
import threading
import time
from collections import Counter, defaultdict

from pyhdfs_lite import errors

OUTAGES = (ConnectionError, errors.UploadLostError)
"""What a fault may cause. After one of these, a change has happened wholly or not at all."""
PATIENCE_S = 180
SPARED_AFTER = 0.3
"""From this part of the run on, one process of each role is never killed, so that leaks show."""
SPARED_NODE = "node1"


class Run:
    def __init__(self, cluster, duration_s, seed):
        self.cluster, self.duration_s, self.seed = cluster, duration_s, seed
        self.over, self.unpaused = threading.Event(), threading.Event()
        self.unpaused.set()
        self.problems, self.tables = [], []
        self.outcomes = defaultdict(Counter)
        self._lock, self._started_s = threading.Lock(), time.monotonic()

    @property
    def now_s(self):
        return time.monotonic() - self._started_s

    def random(self, name):
        return random.Random(f"{self.seed} {name}")

    def rest(self, seconds):
        """Pause between two operations, and say whether to go on."""
        self.over.wait(seconds)
        self.unpaused.wait()
        return not self.over.is_set()

    def say(self, text):
        print(f"{self.now_s:7.1f} {text}", flush=True)

    def count(self, what, outcome="ok"):
        with self._lock:
            self.outcomes[what][outcome] += 1

    def problem(self, text):
        self.problems.append(f"at {self.now_s:.0f} s: {text}")
        self.say(f"PROBLEM {text}")

    def expect_soon(self, complaint):
        """Wait until `complaint()` has nothing to say."""
        deadline_s = self.now_s + PATIENCE_S
        while found := patiently(complaint):
            if self.now_s > deadline_s:
                return self.problem(f"after {PATIENCE_S} s, {found}")
            time.sleep(0.25)

    def summary(self):
        counts = [
            f"{what:32}{', '.join(f'{n} {outcome}' for outcome, n in outcomes.most_common())}"
            for what, outcomes in sorted(self.outcomes.items())
        ]
        verdict = f"Seed {self.seed} {'FAILED' if self.problems else 'passed'}."
        return "\n".join(["", *counts, "", *self.tables, "", *self.problems, verdict])


def patiently(call, *arguments, **options):
    """Repeat through outages a call that is safe to repeat."""
    deadline_s = time.monotonic() + PATIENCE_S
    while True:
        try:
            return call(*arguments, **options)
        except OUTAGES:
            if time.monotonic() > deadline_s:
                raise
            time.sleep(0.25)


def rounds(rng, choices):
    """Endless and in random order, but each choice comes once before any comes again."""
    while True:
        yield from rng.sample(choices, len(choices))
