"""Print the lines that match -D pattern=REGEX. With no reducer, they stay in input order."""

import re

from mrcluster import Job, Mapper


class Grep(Mapper):
    def setup(self, context):
        self.search = re.compile(context.params["pattern"]).search

    def map(self, offset, line, context):
        if self.search(line):
            context.counter("grep", "matches").increment()
            yield None, line


job = Job(mapper=Grep)

if __name__ == "__main__":
    job.main()
