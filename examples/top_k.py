"""The -D k=10 most frequent words, in two steps: count, then rank."""

import heapq

from mrcluster import Job, Step, reducers


def words(offset, line):
    for word in line.split():
        yield word, 1


def candidate(word, count):
    yield None, (-count, word)


def best(_, candidates, context):
    for entry in heapq.nsmallest(int(context.params["k"]), candidates):
        yield None, entry


def ranking(_, candidates, context):
    for _, (count, word) in best(None, candidates, context):
        yield word, -count


job = Job(
    steps=[
        Step(mapper=words, reducer=reducers.Sum),
        Step(mapper=candidate, combiner=best, reducer=ranking, reducers=1),
    ],
    settings={"k": 10},
)

if __name__ == "__main__":
    job.main()
