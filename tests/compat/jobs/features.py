"""Jobs for mrjob itself and for mrcluster. Each class covers some of mrjob's features."""

import json
import os
import re

from mrjob import protocol
from mrjob.compat import jobconf_from_env
from mrjob.job import MRJob
from mrjob.step import MRStep


class WordCount(MRJob):
    def mapper(self, _, line):
        for word in re.findall(r"\S+", line):
            self.increment_counter("words", "long" if len(word) > 4 else "short")
            yield word, 1

    def combiner(self, word, counts):
        yield word, sum(counts)

    def reducer(self, word, counts):
        self.set_status(f"at {word}")
        yield word, sum(counts)


class Steps(WordCount):
    def steps(self):
        return [
            MRStep(mapper=self.mapper, combiner=self.combiner, reducer=self.by_count),
            MRStep(reducer=self.gather),
            MRStep(mapper=self.flatten),
            MRStep(combiner=self.combiner, reducer=self.reducer),
        ]

    def by_count(self, word, counts):
        yield (sum(counts), None), {"word": word}

    def gather(self, key, values):
        yield key, sorted([next(values)["word"], *(value["word"] for value in values)])

    def flatten(self, key, words):
        for word in words:
            yield f"{key} {word[0]}", len(word) / 2


class InitAndFinal(MRJob):
    """The combiner emits keys that it was not given."""

    def mapper_init(self):
        self.lengths = []
        yield "started", 0

    def mapper(self, _, line):
        self.lengths.append(len(line))

    def mapper_final(self):
        for length in self.lengths:
            yield length, length

    def combiner_init(self):
        self.total = 0

    def combiner(self, key, values):
        self.total += sum(values)

    def combiner_final(self):
        yield "total", self.total

    def reducer_init(self):
        self.seen = {}

    def reducer(self, key, values):
        self.seen[key] = sum(values)

    def reducer_final(self):
        yield from self.seen.items()


class Values(MRJob):
    """Values keep their input order and are what JSON makes of them at the time of the yield."""

    def mapper(self, _, line):
        growing = []
        for place, word in enumerate(line.split()):
            growing.append(word)
            yield len(word) - 3, growing
            yield [word[0], place % 2 == 0], (place, 1.5, None, {1: 10**30})
            yield None, word

    def reducer(self, key, values):
        yield key, list(values)


class SortedValues(Values):
    SORT_VALUES = True


class MapOnly(MRJob):
    OUTPUT_PROTOCOL = protocol.RawValueProtocol

    def mapper(self, _, line):
        yield None, line.upper()


class ReduceOnly(MRJob):
    INPUT_PROTOCOL = protocol.RawProtocol
    OUTPUT_PROTOCOL = protocol.JSONValueProtocol

    def reducer(self, key, values):
        yield None, {key: list(values)}


class Pickles(MRJob):
    INPUT_PROTOCOL = protocol.BytesValueProtocol
    INTERNAL_PROTOCOL = protocol.PickleProtocol
    OUTPUT_PROTOCOL = protocol.ReprProtocol

    def mapper(self, _, line):
        for word in line.split():
            yield len(word), {word, b"\t\n"}

    def reducer(self, key, values):
        yield (key,), sorted(set().union(*values))


class Semicolons:
    def read(self, line):
        key, value = line.decode().split("\t")
        return key, json.loads(value.replace(";", ","))

    def write(self, key, value):
        return f"{key}\t{json.dumps(value).replace(',', ';')}".encode()


class OwnProtocol(MRJob):
    OUTPUT_PROTOCOL = protocol.TextProtocol

    def internal_protocol(self):
        return Semicolons()

    def mapper(self, _, line):
        yield len(line), [1, 2]

    def reducer(self, key, values):
        yield key, repr(list(values))


class Options(MRJob):
    FILES = ("stop.txt", "stop.txt#again")
    DIRS = ("lists#folder",)
    JOBCONF = {"my.greeting": "hello", "my.flag": True, "mapreduce.job.reduces": 2}  # noqa: RUF012

    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--least", type=int, default=1)
        self.add_passthru_arg("--upper", action="store_true")
        self.add_file_arg("--extra")

    def steps(self):
        jobconf = {"my.greeting": "goodbye", "mapred.reduce.tasks": 3}
        return [
            MRStep(mapper_init=self.load, mapper=self.words, reducer=self.count),
            MRStep(reducer=self.count, jobconf=jobconf),
        ]

    def load(self):
        self.stop = set()
        beside = os.path.join(os.path.dirname(__file__), "stop.txt")
        for name in (beside, "again", "folder/more.txt", self.options.extra):
            with open(name) as file:
                self.stop.update(file.read().split())

    def words(self, _, line):
        source = os.path.basename(jobconf_from_env("map.input.file"))
        for word in line.split():
            if word not in self.stop and len(word) >= self.options.least:
                yield word.upper() if self.options.upper else word, source

    def count(self, word, values):
        told = [jobconf_from_env(f"my.{name}") for name in ("greeting", "flag", "given")]
        yield word, [*told, os.environ["MINE"], sorted(values)]


class Raw(MRJob):
    def mapper_raw(self, path, uri):
        with open(path, "rb") as file:
            yield os.path.basename(uri), len(file.read())


class Archives(MRJob):
    ARCHIVES = ("lists.tar.gz", "lists.zip#zipped")

    def mapper_init(self):
        self.wanted = set()
        for name in ("lists.tar.gz/more.txt", "zipped/extra.txt"):
            with open(name) as file:
                self.wanted.add(file.read())

    def mapper(self, _, line):
        yield from ((word, 1) for word in line.split() if word in self.wanted)


class Commands(MRJob):
    def steps(self):
        return [
            MRStep(mapper_pre_filter="grep o | tr a-z A-Z", mapper=self.words, reducer_cmd="uniq"),
            MRStep(mapper_cmd="sed s/O/0/g", combiner_cmd="cat", reducer=self.count),
            MRStep(reducer_pre_filter="grep -v E", reducer=self.count),
        ]

    def words(self, _, line):
        for word in re.findall("[A-Z]+", line):
            yield word, 1

    def count(self, word, counts):
        yield word, sum(counts)


if __name__ == "__main__":
    globals()[os.environ["JOB_CLASS"]].run()
