"""The mean `amount` for each `city` of a CSV table.

A mean of means is wrong, so the combiner passes on a sum and a count, and the reducer divides.
"""

from mrcluster import Job, formats


def sale(position, row):
    yield row["city"], (row["amount"], 1)


def add(city, parts):
    total = count = 0
    for amount, sales in parts:
        total, count = total + amount, count + sales
    yield city, (total, count)


def mean(city, parts):
    [(_, (total, count))] = add(city, parts)
    yield None, {"city": city, "mean": total / count}


job = Job(
    mapper=sale,
    combiner=add,
    reducer=mean,
    input_format=formats.CSV(columns=["city", "amount"], types={"amount": float}),
    output_format="csv",
)

if __name__ == "__main__":
    job.main()
