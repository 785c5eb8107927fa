"""The namespace's and the journal's own tests again, on PostgreSQL, and where dialects differ."""

import itertools
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from pyhdfs_lite import errors
from pyhdfs_lite.namenode import queries
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.sql.postgres import Postgres
from tests.runtime import simulation, test_parts, test_simulation
from tests.store import test_core, test_namespace_model

pytestmark = pytest.mark.slow
SCHEMAS = (f"test{number}" for number in itertools.count())
SQLITE_ONLY = "test_a_full_database_changes_nothing_and_deletes_no_replica"


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.new_database()


@pytest.fixture(autouse=True)
def _on_postgres(url, monkeypatch):
    with ExitStack() as stack:

        def connect(_):
            db = stack.enter_context(closing(Postgres(url, schema := next(SCHEMAS))))
            db.run(f"CREATE SCHEMA {schema}")
            opened.append(db)
            return db

        opened = []
        for module in (test_core, test_namespace_model, test_parts, simulation):
            monkeypatch.setattr(module, "Database", connect)
        yield
        assert opened


cluster = test_core.cluster
globals().update(
    (name, test)
    for name, test in vars(test_core).items()
    if name.startswith("test_") and name != SQLITE_ONLY
)
test_history = test_parts.test_the_history_is_bounded_in_bytes


def test_the_namespace_agrees_with_its_model():
    few = settings(max_examples=8, stateful_step_count=40)
    run_state_machine_as_test(test_namespace_model.Namespace, settings=few)


@pytest.mark.parametrize("seed", range(3))
def test_jobs_carry_on_from_the_journal(seed):
    test_simulation.test_one_attempt_of_each_task_is_committed_whatever_fails(seed)


def test_names_sort_by_their_bytes(cluster):
    names = ["B", "_c", "a", "a b", "ab", "z", "é"]
    cluster.change(make_folders=pb.MakeFolders(paths=[f"/{name}" for name in reversed(names)]))
    page = queries.list_folder(cluster.core, pb.ListRequest(path="/", after="B"))
    assert [status.name for status in page.statuses] == names[1:]


def test_the_longest_path_goes_to_the_trash_and_back(cluster):
    path = "".join(f"/{cluster.core._rng.randbytes(120).hex()}" for _ in range(33))
    cluster.change(make_folders=pb.MakeFolders(paths=[path], parents=True))
    assert cluster.change(delete=pb.Delete(path=path)).trashed
    cluster.change(undelete=pb.Undelete(path=path, target=path))
    assert cluster.core.tree().find(path)


def test_a_value_that_postgres_refuses_fails_only_its_own_change(cluster):
    bad = pb.ChangeRequest(set_attributes=pb.SetAttributes(path="/", owner="a\0b"))
    good = pb.ChangeRequest(make_folders=pb.MakeFolders(paths=["/kept"]))
    refused, _ = cluster.core.apply([bad, good])
    assert isinstance(refused, errors.InvalidRequestError)
    assert cluster.core.tree().find("/kept")


def test_a_database_that_takes_no_writes_changes_nothing(cluster):
    key = cluster.finish(cluster.start("/f"), "/f", "abc")
    cluster.db.run("SET default_transaction_read_only = on")
    with pytest.raises(errors.StorageError, match="read-only"):
        cluster.change(delete=pb.Delete(path="/f", skip_trash=True))
    assert cluster.core.tree().find("/f") and key in cluster.core.map.blocks
    assert not cluster.beat("a").delete
