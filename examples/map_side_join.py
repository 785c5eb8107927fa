"""The same join with no shuffle, for customers that fit in memory: --file customers.csv."""

import csv

from mrcluster import Job, Mapper


class Join(Mapper):
    def setup(self, context):
        with open("customers.csv", newline="", encoding="utf-8-sig") as file:
            self.names = {row["id"]: row["name"] for row in csv.DictReader(file)}

    def map(self, position, row):
        name = self.names.get(row["customer"])
        yield None, {"customer": row["customer"], "name": name, "item": row["item"]}


job = Job(mapper=Join, input_format="csv", output_format="csv")

if __name__ == "__main__":
    job.main()
