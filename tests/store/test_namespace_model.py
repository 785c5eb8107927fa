"""The namespace against nested dicts: a file is its size, and a folder is a dict."""

import copy
import os
import random

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from pyhdfs_lite import errors
from pyhdfs_lite.namenode import queries, schema
from pyhdfs_lite.namenode.core import Core
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.settings import StoreSettings
from pyhdfs_lite.sql import Database

pytestmark = pytest.mark.slow
NAMES = st.lists(st.sampled_from(["a", "b", "é %_"]), min_size=1, max_size=3).map(tuple)


def text(names):
    return "/" + "/".join(names)


def find(tree, names):
    for name in names:
        tree = tree.get(name) if isinstance(tree, dict) else None
    return tree


class Model:
    def __init__(self):
        self.root, self.trash = {}, []

    def put(self, names, value, parents):
        folder = self.root
        for name in names[:-1]:
            if name not in folder and not parents:
                raise FileNotFoundError
            if not isinstance(folder := folder.setdefault(name, {}), dict):
                raise NotADirectoryError
        folder[names[-1]] = value

    def take(self, names):
        if find(self.root, names) is None:
            raise FileNotFoundError
        return find(self.root, names[:-1]).pop(names[-1])

    def clear_for_file(self, names, overwrite):
        if (old := find(self.root, names)) is not None:
            if not overwrite:
                raise FileExistsError
            if isinstance(old, dict):
                raise IsADirectoryError
            self.trash.append((names, self.take(names)))

    def mkdir(self, names, parents, exist_ok):
        if (old := find(self.root, names)) is None:
            self.put(names, {}, parents)
        elif not (exist_ok and isinstance(old, dict)):
            raise FileExistsError

    def write(self, names, size, overwrite, parents):
        self.clear_for_file(names, overwrite)
        self.put(names, size, parents)

    def append(self, names, size):
        if isinstance(old := self.take(names), dict):
            raise IsADirectoryError
        self.put(names, old + size, False)

    def rename(self, source, target, overwrite):
        if (moved := find(self.root, source)) is None:
            raise FileNotFoundError
        if source == target and overwrite:
            return
        self.clear_for_file(target, overwrite and not isinstance(moved, dict))
        if isinstance(moved, dict) and target[: len(source)] == source:
            raise errors.InvalidPathError("")
        self.put(target, moved, False)
        self.take(source)

    def delete(self, names, recursive, skip_trash):
        if isinstance(old := self.take(names), dict) and old and not recursive:
            raise errors.NotEmptyError("")
        self.trash += [] if skip_trash else [(names, old)]

    def undelete(self, names):
        for index, (where, old) in reversed(list(enumerate(self.trash))):
            inside = names[len(where) :]
            if names[: len(where)] == where and (found := find(old, inside)) is not None:
                if find(self.root, names) is not None:
                    raise FileExistsError
                find(old, inside[:-1]).pop(inside[-1]) if inside else self.trash.pop(index)
                return self.put(names, found, True)
        raise FileNotFoundError


class Namespace(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.model, self.db, self.rng = Model(), Database(None), random.Random(0)
        self.restart()

    def teardown(self):
        self.db.close()

    def change(self, **change):
        """Send it twice, as after a lost reply."""
        request = pb.ChangeRequest(request_id=os.urandom(16), **change)
        first, second = self.core.apply([request, request])
        if isinstance(first, Exception):
            raise first
        assert first == second
        return first

    def both(self, method, *arguments, real):
        after = copy.deepcopy(self.model)
        try:
            getattr(after, method)(*arguments)
        except OSError as expected:
            with pytest.raises(type(expected)):
                real()
        else:
            real()
            self.model = after

    def upload(self, names, size, options, append=False):
        start = pb.StartUpload(paths=[text(names)], options=options, append=append)
        upload = self.change(start_upload=start).upload
        blocks = [pb.Block(id=upload.block_prefix + bytes(3), size=size)] * bool(size)
        self.core.map.reported(self.core.map.nodes["d"], [b.id for b in blocks], good=True)
        files = [pb.NewFile(path=text(names), blocks=blocks)]
        self.change(
            finish_upload=pb.FinishUpload(upload_id=upload.id, options=options, files=files)
        )

    @rule()
    def restart(self):
        self.core = Core(self.db, StoreSettings(), self.rng, lambda: 10**15)
        self.core.heartbeat(pb.HeartbeatRequest(datanode=pb.Datanode(id="d", name="d")))

    @rule()
    def back_up_and_restore(self):
        _, snapshot = schema.dump(self.db)
        self.db.close()
        self.db = Database(None)
        self.restart()
        schema.load(self.db, snapshot, self.core.newest_version_seen())
        self.restart()

    @rule(names=NAMES, parents=st.booleans(), exist_ok=st.booleans())
    def mkdir(self, names, parents, exist_ok):
        ask = pb.MakeFolders(paths=[text(names)], parents=parents, exist_ok=exist_ok)
        self.both("mkdir", names, parents, exist_ok, real=lambda: self.change(make_folders=ask))

    @rule(names=NAMES, size=st.integers(0, 9), overwrite=st.booleans(), parents=st.booleans())
    def write(self, names, size, overwrite, parents):
        options = pb.WriteOptions(overwrite=overwrite, parents=parents)
        arguments = (names, size, overwrite, parents)
        self.both("write", *arguments, real=lambda: self.upload(names, size, options))

    @rule(names=NAMES, size=st.integers(0, 9))
    def append(self, names, size):
        self.both("append", names, size, real=lambda: self.upload(names, size, None, True))

    @rule(source=NAMES, to=NAMES, overwrite=st.booleans())
    def rename(self, source, to, overwrite):
        ask = pb.Rename(source=text(source), target=text(to), overwrite=overwrite)
        self.both("rename", source, to, overwrite, real=lambda: self.change(rename=ask))

    @rule(names=NAMES, recursive=st.booleans(), skip_trash=st.booleans())
    def delete(self, names, recursive, skip_trash):
        ask = pb.Delete(path=text(names), recursive=recursive, skip_trash=skip_trash)
        self.both("delete", names, recursive, skip_trash, real=lambda: self.change(delete=ask))

    @rule(names=NAMES)
    def undelete(self, names):
        ask = pb.Undelete(path=text(names), target=text(names))
        self.both("undelete", names, real=lambda: self.change(undelete=ask))

    @rule()
    def empty_trash(self):
        self.change(empty_trash=pb.Empty())
        self.model.trash.clear()

    def listed(self, names):
        found, request = {}, pb.ListRequest(path=text(names), limit=2)
        while True:
            page = queries.list_folder(self.core, request)
            for each in page.statuses:
                found[each.name] = self.listed((*names, each.name)) if each.is_dir else each.size
                request.after = each.name
            if not page.more:
                return found

    @invariant()
    def agrees_with_the_model(self):
        def size(tree):
            return sum(map(size, tree.values())) if isinstance(tree, dict) else tree

        assert self.listed(()) == self.model.root
        tree = self.core.tree()
        assert tree.summarise(tree.get("/")).size == size(self.model.root)
        entries = queries.list_trash(self.core, pb.ListTrashRequest()).entries
        assert [entry.path for entry in entries] == [text(names) for names, _ in self.model.trash]
        kept = size(self.model.root) + sum(size(old) for _, old in self.model.trash)
        assert sum(block.size for block in self.core.map.blocks.values()) == kept


TestNamespace = Namespace.TestCase
TestNamespace.settings = settings(stateful_step_count=60)
