"""Change and read files at random, beside a model of what each must hold.

A change is acknowledged, refused, or of unknown outcome. An unknown one may still arrive late, so
its paths are left alone for `DOUBT_S`. They must then be all as before it, or all as after it.
"""

import contextlib
from typing import NamedTuple

from pyhdfs_lite import errors
from tests.soak import doors
from tests.soak.run import OUTAGES, patiently, rounds

NAMES = 40
DOUBT_S = 60
SIZES = (0, 1, 300, 5_000, 65_536, 65_537, 200_000, 262_144, 700_000)
MOST_BYTES = 1 << 20


class Doubt(NamedTuple):
    before: dict
    after: dict
    since_s: float


class Files:
    def __init__(self, run, name):
        self._run, self._rng, self._client = run, run.random(name), run.cluster.client
        self._model = {f"/files/{name}/{n % 4}/é {n}": None for n in range(NAMES)}
        self._doubts = []
        self._client.mkdir(*{path.rpartition("/")[0] for path in self._model})
        quick = [door(run.cluster) for door in (doors.Native, doors.Fsspec, doors.WebHdfs)]
        self._doors = rounds(self._rng, [*quick * 10, doors.Command(run.cluster)])
        # The first file is never changed: it has to outlast every fault.
        self._heirloom = {f"/files/{name}/heirloom": self._rng.randbytes(MOST_BYTES + 300)}
        for path, data in self._heirloom.items():
            self._client.write_bytes(path, data)

    def work(self):
        steps = [self._put, self._read] * 3
        steps += [self._append, self._rename, self._remove, self._abort, self._undelete]
        for done, step in enumerate(rounds(self._rng, steps)):
            if not self._run.rest(0.1) and done >= len(steps):  # However slow the machine is.
                return
            self._settle(self._run.now_s - DOUBT_S)
            if len(self._model) > 1:
                step(next(self._doors), self._rng.choice(sorted(self._model)))

    def verify(self):
        self._settle(self._run.now_s)
        expected = self._model | self._heirloom
        for path, data in expected.items():
            self._compare(path, patiently(_read, self._client.read_bytes, path), data)
        top = next(iter(self._heirloom)).rpartition("/")[0]
        listed = {each.path for each in self._client.walk(top) if not each.is_dir}
        if odd := listed ^ {path for path, data in expected.items() if data is not None}:
            self._run.problem(f"the listing of {top} is wrong about {sorted(odd)}")

    def _data(self):
        return self._rng.randbytes(self._rng.choice(SIZES))

    def _put(self, door, path):
        data, overwrite = self._data(), self._rng.random() < 0.8
        if self._model[path] is None:
            self._change("put", {path: data}, door.put, path, data, overwrite)
        elif overwrite:
            self._change("overwrite", {path: data}, door.put, path, data, True)
        else:
            with contextlib.suppress(FileExistsError, errors.FileBusyError, *OUTAGES):
                door.put(path, data, False)
                self._run.problem(f"a put replaced {path} without being told to")
            self._run.count("put on a file", "refused")

    def _append(self, door, path):
        if (old := self._model[path]) is not None and len(old) < MOST_BYTES:
            data = self._data()
            self._change("append", {path: old + data}, door.append, path, data)

    def _rename(self, door, path):
        free = sorted(name for name, data in self._model.items() if data is None)
        if free and (data := self._model[path]) is not None:
            target = self._rng.choice(free)
            self._change("rename", {path: None, target: data}, door.rename, path, target)

    def _remove(self, door, path):
        if self._model[path] is not None:
            self._change("remove", {path: None}, door.remove, path)

    def _undelete(self, _, path):
        data = self._model[path]
        if data is not None and self._change("remove", {path: None}, self._client.delete, path):
            removed_s = self._run.now_s
            try:
                self._change("undelete", {path: data}, self._client.undelete, path)
            except FileNotFoundError:
                if self._run.now_s - removed_s < self._client.settings.store.trash_minutes * 30:
                    raise

    def _abort(self, _, path):
        with contextlib.suppress(errors.FileBusyError, *OUTAGES):
            file = self._client.create(path, overwrite=True)
            file.write(self._data())
            file.abort()
        self._run.count("abort")

    def _read(self, door, path):
        try:
            self._compare(path, _read(door.read, path), self._model[path])
        except OUTAGES:
            self._run.count(f"read by {type(door).__name__}", "unavailable")
        else:
            self._run.count(f"read by {type(door).__name__}")

    def _change(self, what, after, call, *arguments):
        try:
            call(*arguments)
        except errors.FileBusyError:  # The lease of an append whose writer was killed.
            self._run.count(what, "refused")
        except OUTAGES:
            before = {path: self._model.pop(path) for path in after}
            self._doubts.append(Doubt(before, after, self._run.now_s))
            self._run.count(what, "unknown")
        else:
            self._model |= after
            self._run.count(what)
            return True
        return False

    def _settle(self, until_s):
        while self._doubts and self._doubts[0].since_s <= until_s:
            before, after, _ = self._doubts.pop(0)
            found = {path: patiently(_read, self._client.read_bytes, path) for path in before}
            if found not in (before, after):
                self._run.problem(f"a change to {sorted(before)} happened in part")
            self._model |= found

    def _compare(self, path, found, expected):
        if found != expected:
            sizes = ["no file" if d is None else f"{len(d)} bytes" for d in (found, expected)]
            self._run.problem(f"{path} is not what was acknowledged: {sizes[0]} for {sizes[1]}")


def _read(read, path):
    with contextlib.suppress(FileNotFoundError):
        return read(path)
