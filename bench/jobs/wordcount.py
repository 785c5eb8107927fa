from mrcluster import Job, Mapper, Reducer


def words(offset, line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


class Tokenizer(Mapper):
    def map(self, key, value, context):
        for word in value.split():
            context.write(word, 1)


class IntSum(Reducer):
    def reduce(self, key, values, context):
        context.write(key, sum(values))


functions = Job(mapper=words, combiner=total, reducer=total)
classes = Job(mapper=Tokenizer, combiner=IntSum, reducer=IntSum, output_key=str, output_value=int)
no_combiner = Job(mapper=words, reducer=total)
