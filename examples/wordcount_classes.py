"""Count words, with classes as in Hadoop."""

from mrcluster import Job, Mapper, Reducer


class Tokenizer(Mapper):
    def map(self, key, value, context):
        for word in value.split():
            context.write(word, 1)


class IntSum(Reducer):
    def reduce(self, key, values, context):
        context.write(key, sum(values))


job = Job(
    name="word count",
    mapper=Tokenizer,
    combiner=IntSum,
    reducer=IntSum,
    output_key=str,
    output_value=int,
)

if __name__ == "__main__":
    job.main()
