from mrcluster import Job, Source


def customer(position, row):
    yield row["customer"], (None, row["name"])


def order(position, row):
    yield row["customer"], (row["order"], row["cents"])


def join(key, rows):
    """Values come in input order, and the customers are the first input."""
    name = None
    for order, detail in rows:
        if order is None:
            name = detail
        elif name is not None:
            yield order, (name, detail)


sources = {"customers": Source(customer), "orders": Source(order)}
job = Job(input_format="csv", sources=sources, reducer=join)
