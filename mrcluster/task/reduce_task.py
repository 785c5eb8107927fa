"""A reduce task: from the runs of its partition to output."""

from __future__ import annotations

import pyarrow as pa

from mrcluster.columns.column import Column
from mrcluster.proto.task_pb2 import KeyCount, Progress, TaskResult
from mrcluster.task.assignment import Assignment
from mrcluster.task.counters import count
from mrcluster.task.faults import printable
from mrcluster.task.merging import RunMerger
from mrcluster.task.outputs import Outputs
from mrcluster.task.phases import phase, timed
from mrcluster.task.reducing import ReduceRun


def run_reduce(work: Assignment, result: TaskResult) -> None:
    state, code, runs = work.state, work.step.code("reducer"), work.env.runs
    assert code is not None
    outputs = Outputs(work, "r")
    merger = RunMerger(runs, work.settings.reduce_memory_mb << 20, work.env.scratch_dir, state)

    def progress() -> Progress:
        where, ticks = run.position()
        ticks += state.ticks
        status = printable(state.status)
        return Progress(fraction=merger.fraction, ticks=ticks, status=status, location=where)

    def write(keys: pa.Array, values: Column) -> None:
        with phase(result, "write"):
            main(keys, values)
        count(state, "REDUCE_OUTPUT_RECORDS", len(keys))

    with phase(result, "write"), outputs.writing(), phase(result, "reduce"):
        main = outputs.main()
        run = ReduceRun(code, state, write, outputs.named(), work.step.group_key)
        work.env.monitor.probe = progress
        with phase(result, "merge"):
            groups = merger.groups()
        run.run(timed(result, "merge", groups))
    count(state, "REDUCE_OUTPUT_RECORDS", 0)
    count(state, "REDUCE_INPUT_GROUPS", run.tally.groups)
    count(state, "REDUCE_INPUT_RECORDS", run.tally.values)
    count(state, "REDUCE_SHUFFLE_BYTES", sum(each.length for each in runs))
    count(state, "SHUFFLED_MAPS", len({each.map_index for each in runs}))
    result.outputs.extend(outputs.names)
    result.largest_keys.extend(KeyCount(key=printable(k), values=n) for n, k in run.tally.largest)
