"""A job whose tasks wait, half done, for as long as a test keeps their phase's gate shut."""

import time
from pathlib import Path

from mrcluster import Job, Mapper, Reducer


def wait_at(phase):
    gate = Path(f"/dev/shm/{phase}-shut")
    while gate.exists():
        gate.with_name(f"{phase}-reached").touch()
        time.sleep(0.05)


class Weigh(Mapper):
    def map(self, key, value, context):
        for position, word in enumerate(value.split()):
            # A sum of these depends on their order, so the output shows any change in it.
            context.write(word[:2], 1 / (key + position + 1))

    def cleanup(self, context):
        wait_at("map")


class Total(Reducer):
    def reduce(self, key, values, context):
        context.write(key, sum(values))

    def cleanup(self, context):
        # Too large to travel through the journal, so that a test can see the part being staged.
        context.write("padding", "x" * 300_000)
        wait_at("reduce")


job = Job(mapper=Weigh, reducer=Total)
