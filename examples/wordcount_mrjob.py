"""Count words of at least --min-length letters, as an mrjob job. mrjob need not be installed."""

from mrjob.job import MRJob


class WordCount(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--min-length", type=int, default=1)

    def mapper(self, _, line):
        for word in line.split():
            if len(word) >= self.options.min_length:
                yield word, 1

    def reducer(self, word, counts):
        yield word, sum(counts)

    combiner = reducer


if __name__ == "__main__":
    WordCount.run()
