"""For each word, the files that hold it."""

import os
import re

from mrcluster import Job


def postings(offset, line, context):
    for word in re.findall(r"\w+", line.lower()):
        yield word, os.path.basename(context.input_file)


def distinct(word, files):
    for file in sorted(set(files)):
        yield word, file


def index(word, files):
    yield word, sorted(set(files))


job = Job(mapper=postings, combiner=distinct, reducer=index)

if __name__ == "__main__":
    job.main()
