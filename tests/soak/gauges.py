"""Sample what the cluster holds, judge whether it levels off, and keep the load to its pace."""

import contextlib
import os
import re
from collections import Counter, defaultdict
from statistics import median

import psutil

from tests.soak.run import SPARED_AFTER, SPARED_NODE

MIB = 1 << 20
LEAST_JUDGED_S = 600
"""In a shorter run, caches and database logs are still filling."""
SLACK = {"MiB": 2, "threads": 3, "handles": 3, "children": 1, "entries": 25, "files": 50}
"""By a gauge's last word: the rise, from one third of the time to the next, that is noise."""
_DISK = {
    "blocks": r"datanode/(blocks|incoming|corrupt)/",
    "small replicas": r"small\.db$",
    "database logs": r"-(wal|shm)$",
    "namespace": r"/namenode/|/snapshot$",
    "job history": r"/coordinator/",
    "scratch": r"/worker/",
    "logs": r"/logs/",
    "other": "",
}
# These rise and fall with the load, and the end of the run checks that they return to nothing.
_SHARE = dict.fromkeys(["blocks", "small replicas", "trash", "all"], 0.3)
# These fill up slowly and start afresh, so each file is held to a size and not to a level.
_MOST_BYTES = {"database logs": 33 * MIB, "logs": 100 << 10}


def thirds(values):
    step = len(values) / 3
    return [median(values[round(n * step) : round((n + 1) * step)]) for n in range(3)]


def keeps_rising(name, values):
    """A leak rises from each third to the next. A pool that grew once, or a burst, does not."""
    first, second, third = thirds(values)
    what, _, unit = name.rpartition(" ")
    slack = max(SLACK[unit], first * _SHARE.get(what, 0))
    return min(second - first, third - second) > slack


class Gauges:
    def __init__(self, run, cores):
        self._run, self._cluster, self._cores = run, run.cluster, cores
        self._spared = [(role, None) for role in ("namenode", "coordinator", "web")]
        self._spared += [(role, SPARED_NODE) for role in ("datanode", "worker")]
        self._pids, self._tracebacks = defaultdict(set), set()
        self.samples = defaultdict(list)

    def pace(self):
        used_s, at_s, debt_s = _cpu_s(), self._run.now_s, 0
        try:
            while not self._run.over.wait(1):
                before_s, then_s, used_s, at_s = used_s, at_s, _cpu_s(), self._run.now_s
                debt_s += max(used_s - before_s, 0) - self._cores * (at_s - then_s)
                debt_s = max(debt_s, -self._cores)
                (self._run.unpaused.clear if debt_s > 0 else self._run.unpaused.set)()
        finally:
            self._run.unpaused.set()

    def work(self):
        while not self._run.over.wait(min(5, self._run.duration_s / 10)):
            self._read_logs()
            now_s = self._run.now_s
            for name, value in (*self._processes(now_s), *self._disk()):
                self.samples[name].append((round(now_s), value))

    def judge(self):
        self._read_logs()
        run = self._run
        run.tables.append(f"{'Medians, by thirds':32}{'first':>9}{'second':>9}{'last':>9}")
        for name, samples in self.samples.items():
            values = [value for at_s, value in samples if self._is_measured(at_s)]
            if len(values) >= 3:
                run.tables.append(f"{name:32}" + "".join(f"{v:9.1f}" for v in thirds(values)))
            is_bounded = name.removesuffix(" MiB") in _MOST_BYTES
            if run.duration_s >= LEAST_JUDGED_S and not is_bounded and keeps_rising(name, values):
                run.problem(f"{name} does not level off: {thirds(values)}")
        if run.duration_s < LEAST_JUDGED_S:
            run.tables.append(f"Levels are judged only in a run of {LEAST_JUDGED_S} s or more.")
        elif restarted := [role for role, pids in self._pids.items() if len(pids) != 1]:
            run.problem(f"a restart may have hidden a leak in {restarted}")

    def _is_measured(self, at_s):
        return at_s > (SPARED_AFTER + 0.1) * self._run.duration_s

    def _processes(self, now_s):
        for role, node in self._spared:
            if not (pid := self._cluster.pid(role, node)):
                continue
            if self._is_measured(now_s):
                self._pids[role].add(pid)
            with contextlib.suppress(psutil.NoSuchProcess):
                process = psutil.Process(pid)
                yield f"{role} MiB", process.memory_info().rss / MIB
                yield f"{role} threads", process.num_threads()
                yield f"{role} handles", process.num_fds()
                yield f"{role} children", len(process.children(recursive=True))
                for zygote in process.children()[:1]:
                    yield "zygote MiB", zygote.memory_info().rss / MIB
                    yield "zygote handles", zygote.num_fds()

    def _disk(self):
        sizes, files = Counter(dict.fromkeys(_DISK, 0)), 0
        for folder, _, names in os.walk(self._cluster.home / "local"):
            for path in (f"{folder}/{name}" for name in names):
                kind = next(kind for kind, pattern in _DISK.items() if re.search(pattern, path))
                files += 1
                with contextlib.suppress(FileNotFoundError):
                    sizes[kind] += (size := os.stat(path).st_size)
                    assert size <= _MOST_BYTES.get(kind, size), f"{path} has grown to {size} bytes"
        yield from ((f"{kind} MiB", size / MIB) for kind, size in sizes.items())
        yield "all files", files
        with contextlib.suppress(ConnectionError):
            yield "trash entries", sum(1 for _ in self._cluster.client.trash())

    def _read_logs(self):
        """As the run goes, because logs are rotated."""
        for file in (self._cluster.home / "local/logs").iterdir():
            with contextlib.suppress(FileNotFoundError):
                text = file.read_text(errors="replace")
                for found in re.findall(r"(?m)^.*\n *Traceback .*\n(?: .*\n)*.*", text):
                    if (key := found.partition("\n")[0]) not in self._tracebacks:
                        self._tracebacks.add(key)
                        self._run.problem(f"{file.name} has a traceback:\n{found}")


def _cpu_s():
    """Of this process and all below it, with those that have ended."""
    total, own = 0, psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
