from mrcluster import Job


def by_order(position, event):
    yield event["order"], event


def first(order, events):
    yield None, next(iter(events))


job = Job(input_format="jsonl", mapper=by_order, reducer=first, output_format="jsonl")
