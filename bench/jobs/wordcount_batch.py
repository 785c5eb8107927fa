import pyarrow.compute as pc

from mrcluster import Job, batch, reducers


@batch
def words(offsets, lines):
    tokens = pc.list_flatten(pc.ascii_split_whitespace(lines))
    return tokens.filter(pc.not_equal(tokens, "")), 1


job = Job(mapper=words, reducer=reducers.Sum)
