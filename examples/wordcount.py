"""Count words, with plain functions."""

from mrcluster import Job


def words(offset, line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


job = Job(name="word count", mapper=words, combiner=total, reducer=total)

if __name__ == "__main__":
    job.main()
