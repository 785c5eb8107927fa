"""Cut a log of `TIME USER PAGE` lines into visits, which end after 30 idle minutes."""

from datetime import datetime, timedelta

from mrcluster import Job


def hit(offset, line):
    time, user, page = line.split()
    yield (user, datetime.fromisoformat(time)), page


def visits(user, pages, context):
    start = last = None
    count = 0
    for _ in pages:  # In the order of their keys, so by time.
        _, time = context.key
        if last and time - last > timedelta(minutes=30):
            yield user, (start, last, count)
            start, count = None, 0
        start, last, count = start or time, time, count + 1
    yield user, (start, last, count)


job = Job(mapper=hit, reducer=visits, group_key=lambda key: key[0])

if __name__ == "__main__":
    job.main()
