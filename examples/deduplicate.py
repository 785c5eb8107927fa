"""Keep the first JSON record with each `id`."""

from mrcluster import Job


def by_id(position, record):
    yield record["id"], record


def first(identity, records):
    yield None, next(records)


job = Job(mapper=by_id, reducer=first, input_format="jsonl", output_format="jsonl")

if __name__ == "__main__":
    job.main()
