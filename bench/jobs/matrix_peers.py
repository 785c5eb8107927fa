"""The jobs of `matrix.py` for PySpark's RDDs and Dask's bags, as their own users write them.

Records become pairs through `map`, which is quicker there than a generator. Each job is written
once, on the few operations that `systems/spark.py` and `systems/dask.py` both give.
"""

import csv as csv_module
import gzip as gzip_module
import json


def read_lines(path):
    with (gzip_module.open if path.endswith(".gz") else open)(path, "rt") as file:
        yield from file


def bytes_by_user(line):
    fields = line.split("\t")
    return int(fields[2]), int(fields[6])


def hour_and_place(line):
    fields = line.split("\t")
    return fields[0][:13], fields[3], int(fields[5])


def traffic_by_url(line):
    fields = line.split("\t")
    return fields[4], {"hits": 1, "bytes": int(fields[6]), "slowest": int(fields[7])}


def add_traffic(one, other):
    return {
        "hits": one["hits"] + other["hits"],
        "bytes": one["bytes"] + other["bytes"],
        "slowest": max(one["slowest"], other["slowest"]),
    }


def topics_by_user(line):
    fields = line.split("\t")
    return fields[2], fields[4].split("/")[4:7]


def users_by_referrer(line):
    fields = line.split("\t")
    return fields[8].rstrip(), fields[2]  # Dask leaves the line's ending on.


def times_by_user(line):
    fields = line.split("\t")
    return fields[2], int(fields[7])


def median(times):
    times = sorted(times)
    return times[len(times) // 2]


def bytes_by_country(line):
    fields = line.split("\t")
    return fields[3], int(fields[6])


def csv_bytes_by_country(lines):
    return ((row[3], int(row[6])) for row in csv_module.reader(lines) if row[0] != "time")


def json_bytes_by_country(line):
    row = json.loads(line)
    return row["country"], row["bytes"]


def as_line(pair):
    return f"{pair[0]}\t{pair[1]}"


def word_count(on, path):
    return on.count(on.flat_map(on.lines(path), str.split)).map(as_line)


non_ascii = word_count


def integer_keys(on, path):
    return on.total(on.lines(path).map(bytes_by_user)).map(as_line)


def tuple_keys(on, path):
    counts = on.count(on.lines(path).map(hour_and_place))
    return counts.map(lambda pair: "{}\t{}\t{}\t{}".format(*pair[0], pair[1]))


def long_keys(on, path):
    return on.count(on.lines(path).map(lambda line: line.split("\t")[4])).map(as_line)


def dict_values(on, path):
    traffic = on.fold(on.lines(path).map(traffic_by_url), add_traffic)
    return traffic.map(lambda pair: f"{pair[0]}\t{json.dumps(pair[1])}")


def list_values(on, path):
    groups = on.group(on.lines(path).map(topics_by_user))
    return groups.map(lambda pair: f"{pair[0]}\t{len({t for topics in pair[1] for t in topics})}")


def distinct_keys(on, path):
    return on.count(on.lines(path).map(lambda line: line.split("\t")[1])).map(as_line)


def hot_key(on, path):
    groups = on.group(on.lines(path).map(users_by_referrer))
    return groups.map(lambda pair: f"{pair[0]}\t{len(set(pair[1]))}")


def no_combiner(on, path):
    groups = on.group(on.lines(path).map(times_by_user))
    return groups.map(lambda pair: f"{pair[0]}\t{median(pair[1])}")


def gzip(on, path):
    return on.total(on.lines(path).map(bytes_by_country)).map(as_line)


small_files = gzip


def csv(on, path):
    return on.total(on.map_partitions(on.lines(path), csv_bytes_by_country)).map(as_line)


def jsonl(on, path):
    return on.total(on.lines(path).map(json_bytes_by_country)).map(as_line)


def parquet(on, path):
    return on.total(on.parquet(path, ["country", "bytes"])).map(as_line)


def steps(on, path):
    hits = on.count(on.lines(path).map(lambda line: line.split("\t")[2]))
    return on.count(hits.map(lambda pair: pair[1])).map(as_line)


def many_reducers(on, path):
    return on.total(on.lines(path).map(bytes_by_user), parts=200).map(as_line)
