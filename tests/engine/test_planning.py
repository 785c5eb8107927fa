import pytest

from mrcluster import Job, Reducer, Step, reducers
from mrcluster.proto import task_pb2 as pb
from mrcluster.task.assignment import Assignment
from mrcluster.task.environment import TaskEnvironment
from mrcluster.task.planning import plan

MIB = 1 << 20


def planned(job, *sizes, name="in", step=0, **settings):
    files = [pb.InputFile(name=name, size=size, block_size=64 * MIB) for size in sizes]
    work = pb.PlanWork(files=files, job_input_bytes=sum(sizes))
    spec = pb.JobSpec(settings={f"jobs.{key}": str(value) for key, value in settings.items()})
    env = TaskEnvironment(None, None, None, None, None)
    return plan(Assignment(job, pb.Task(job=spec, step=step, plan=work), env))


def lengths(found):
    return [sum(piece.length for piece in split.pieces) / MIB for split in found.splits]


def test_a_split_is_a_block():
    assert lengths(planned(Job(), 200 * MIB)) == [64, 64, 64, 8]


def test_a_smaller_input_still_uses_several_cores():
    assert lengths(planned(Job(), 20 * MIB)) == [4] * 5
    assert lengths(planned(Job(), 3 * MIB)) == [3]


def test_small_files_share_splits():
    found = planned(Job(), *[4096] * 5000)
    assert len(found.splits) < 10
    assert sum(len(split.pieces) for split in found.splits) == 5000


def test_a_compressed_file_is_not_split():
    assert lengths(planned(Job(), 200 * MIB, name="in.GZ")) == [200]


def test_split_sizes_can_be_set():
    assert lengths(planned(Job(), 256 * MIB, min_split="128M")) == [128, 128]
    assert lengths(planned(Job(), 2 * MIB, max_split="1M")) == [1, 1]


class Ranker(Reducer):
    def reduce(self, key, values):
        pass

    def cleanup(self, context):
        pass


@pytest.mark.parametrize(
    ("reducer", "size", "count"),
    [
        (None, 1 << 30, 0),
        (reducers.Sum, 200 * MIB, 1),
        (reducers.Sum, 1 << 30, 8),
        (Ranker, 1 << 30, 1),
    ],
)
def test_the_default_number_of_reducers(reducer, size, count):
    assert planned(Job(reducer=reducer), size).partitioning.reducers == count


def test_the_flag_wins_except_over_one_step_of_several():
    single = Step(reducer=reducers.Sum, reducers=1)
    assert planned(Job(steps=[single]), 1, reducers=3).partitioning.reducers == 3
    assert planned(Job(steps=[single, Step()]), 1, reducers=3).partitioning.reducers == 1
