"""Plain jobs over a web server's log. `matrix_peers.py` has the same for Spark and Dask.

A line's fields are: time, request, user, country, url, status, bytes, ms, referrer.
"""

from mrcluster import Job, Step, formats


def total(key, numbers):
    yield key, sum(numbers)


def words(offset, line):
    for word in line.split():
        yield word, 1


def bytes_by_user(offset, line):
    fields = line.split("\t")
    yield int(fields[2]), int(fields[6])


def hits_by_hour_and_place(offset, line):
    fields = line.split("\t")
    yield (fields[0][:13], fields[3], int(fields[5])), 1


def hits_by_url(offset, line):
    yield line.split("\t")[4], 1


def hits_by_request(offset, line):
    yield line.split("\t")[1], 1


def hits_by_user(offset, line):
    yield line.split("\t")[2], 1


def users_by_hits(user, hits):
    yield hits, 1


def traffic_by_url(offset, line):
    fields = line.split("\t")
    yield fields[4], {"hits": 1, "bytes": int(fields[6]), "slowest": int(fields[7])}


def add_traffic(url, parts):
    hits = size = slowest = 0
    for part in parts:
        hits += part["hits"]
        size += part["bytes"]
        slowest = max(slowest, part["slowest"])
    yield url, {"hits": hits, "bytes": size, "slowest": slowest}


def topics_by_user(offset, line):
    fields = line.split("\t")
    yield fields[2], fields[4].split("/")[4:7]


def count_topics(user, lists):
    yield user, len({topic for topics in lists for topic in topics})


def users_by_referrer(offset, line):
    fields = line.split("\t")
    yield fields[8], fields[2]


def count_distinct(referrer, users):
    yield referrer, len(set(users))


def times_by_user(offset, line):
    fields = line.split("\t")
    yield fields[2], int(fields[7])


def median(user, times):
    times = sorted(times)
    yield user, times[len(times) // 2]


def bytes_by_country(offset, line):
    fields = line.split("\t")
    yield fields[3], int(fields[6])


def row_bytes_by_country(position, row):
    yield row["country"], int(row["bytes"])


summed = {"combiner": total, "reducer": total}

non_ascii = Job(words, **summed)
integer_keys = Job(bytes_by_user, **summed)
tuple_keys = Job(hits_by_hour_and_place, **summed)
long_keys = Job(hits_by_url, **summed)
dict_values = Job(traffic_by_url, combiner=add_traffic, reducer=add_traffic)
list_values = Job(topics_by_user, reducer=count_topics)
distinct_keys = Job(hits_by_request, **summed)
hot_key = Job(users_by_referrer, reducer=count_distinct)
no_combiner = Job(times_by_user, reducer=median)
gzip = small_files = Job(bytes_by_country, **summed)
csv = Job(row_bytes_by_country, input_format="csv", **summed)
jsonl = Job(row_bytes_by_country, input_format="jsonl", **summed)
parquet = Job(
    row_bytes_by_country, input_format=formats.Parquet(columns=["country", "bytes"]), **summed
)
steps = Job(steps=[Step(hits_by_user, **summed), Step(users_by_hits, **summed)])
many_reducers = Job(bytes_by_user, reducers=200, **summed)
