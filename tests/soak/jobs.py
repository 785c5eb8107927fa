"""Run jobs of every kind over fresh input, and check each output against plain Python."""

import shutil
import time
from collections import Counter

from mrcluster.job.errors import JobFailedError
from tests.soak import programs
from tests.soak.doors import output_of
from tests.soak.run import patiently, rounds

OUTPUTS = 3


def _counts(lines):
    return Counter(word for line in lines for word in line.split())


def _table(counts):
    return [f"{key}\t{count}" for key, count in sorted(counts.items())]


class Jobs:
    """Each job overwrites one of a few outputs, and one that does not succeed must leave it be."""

    def __init__(self, run, name):
        self._run, self._rng, self._client = run, run.random(name), run.cluster.client
        self._name, self._input = name, f"/jobs/{name}/input"
        self._outputs = {f"/jobs/{name}/output{n}": None for n in range(OUTPUTS)}

    def work(self):
        kinds = [self.count, self.batch_count, self.histogram, self.sort, self.map_only]
        kinds += [self.streaming, self.local_files, self.raising, self.dying, self.killed]
        for kind in rounds(self._rng, kinds):
            if not self._run.rest(1):
                return
            rng = self._rng
            lines = [
                " ".join(f"w{int(rng.paretovariate(0.3)) % 9999}" for _ in range(8))
                for _ in range(rng.choice([3, 3_000, 25_000]))
            ]
            patiently(self._client.write_bytes, self._input, _text(lines), overwrite=True)
            output = rng.choice(sorted(self._outputs))
            kind(lines, output)
            self._check(output)
            self._run.count(f"job {kind.__name__}")

    def verify(self):
        for output in self._outputs:
            self._check(output)

    def count(self, lines, output):
        self._finish(programs.count, output)
        self._outputs[output] = sorted, _table(_counts(lines))

    def batch_count(self, lines, output):
        self._finish(programs.batch_count, output)
        self._outputs[output] = sorted, _table(_counts(lines))

    def histogram(self, lines, output):
        self._finish(programs.histogram, output)
        self._outputs[output] = list, _table(Counter(_counts(lines).values()))

    def sort(self, lines, output):
        self._finish(programs.sort, output)
        self._outputs[output] = list, sorted(lines)

    def map_only(self, lines, output):
        counters = self._finish(programs.map_only, output).counters
        read = [
            each["MAP_INPUT_RECORDS"] for each in counters.values() if "MAP_INPUT_RECORDS" in each
        ]
        assert read == [len(lines)], counters
        self._outputs[output] = list, [line.upper() for line in lines]

    def streaming(self, lines, output):
        arguments = ("-input", self._input, "-output", output, "--overwrite")
        arguments += ("-mapper", "cat", "-reducer", "wc -l")
        patiently(output_of, self._run.cluster.mrctl, "streaming", *arguments)
        self._outputs[output] = (lambda found: [int(line) for line in found]), [len(lines)]

    def local_files(self, lines, _):
        folder = self._run.cluster.home / self._name
        folder.mkdir()
        (folder / "in").write_bytes(_text(lines))
        patiently(patiently(programs.count.submit, folder / "in", folder / "out").wait)
        found = "".join(part.read_text() for part in folder.glob("out/part-*"))
        assert sorted(found.splitlines()) == _table(_counts(lines)), "wrong local output"
        shutil.rmtree(folder)

    def raising(self, _, output):
        self._fails(programs.raising, output, "on purpose")

    def dying(self, _, output):
        self._fails(programs.dying, output, "process was killed")

    def killed(self, _, output):
        handle = self._submit(programs.sleeping, output)
        time.sleep(self._rng.uniform(0, 1.5))
        patiently(handle.kill)
        assert handle.state == "KILLED", handle

    def _submit(self, job, output):
        # A new connection to a closed port of this machine gives up soon, with nothing sent.
        return patiently(job.submit, self._input, output, overwrite=True)

    def _finish(self, job, output):
        return patiently(self._submit(job, output).wait)

    def _fails(self, job, output, cause):
        try:
            self._finish(job, output)
        except JobFailedError as error:
            assert cause in str(error), error
        else:
            raise AssertionError("a job that cannot succeed did")

    def _check(self, output):
        arrange, expected = self._outputs[output] or (list, None)
        if patiently(self._lines, output, arrange) != expected:
            self._run.problem(f"{output} is not the output of the last job that succeeded there")

    def _lines(self, output, arrange):
        if not self._client.exists(output):
            return None
        success, *parts = self._client.listdir(output)
        assert success.name == "_SUCCESS", success
        return arrange(b"".join(self._client.read_files(parts)).decode().splitlines())


def _text(lines):
    return "".join(f"{line}\n" for line in lines).encode()
