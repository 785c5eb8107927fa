"""Count words, many lines at a time, with Arrow."""

import pyarrow.compute as pc

from mrcluster import Job, batch, reducers


@batch
def words(offsets, lines):
    tokens = pc.list_flatten(pc.ascii_split_whitespace(lines))
    return tokens.filter(pc.not_equal(tokens, "")), 1


job = Job(name="word count", mapper=words, reducer=reducers.Sum)

if __name__ == "__main__":
    job.main()
