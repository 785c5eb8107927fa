from mrcluster import Job, Source, batch, reducers
from mrcluster.formats import CSV


@batch
def bytes_by_url(positions, rows):
    return rows["url"], rows["bytes"]


@batch
def visits(positions, rows):
    return (rows["user"], rows["country"]), 1


def user(position, row):
    yield row["user"], (None, row["name"])


def event(position, row):
    yield row["user"], (row["request"], row["bytes"])


def add_name(key, rows):
    """Values come in input order, and the users are the first input."""
    name = None
    for request, detail in rows:
        if request is None:
            name = detail
        elif name is not None:
            yield request, (name, detail)


totals = Job(
    bytes_by_url,
    reducer=reducers.Sum,
    input_format=CSV(columns=["url", "bytes"], types={"bytes": int}),
)
pairs = Job(visits, reducer=reducers.Sum, input_format="jsonl")
join = Job(
    sources={
        "users": Source(user, input_format="csv"),
        "events": Source(event, input_format=CSV(columns=["user", "request", "bytes"])),
    },
    reducer=add_name,
)
