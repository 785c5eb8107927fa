"""Give each order its customer's name: customers=PATH (id, name) orders=PATH (customer, item).

A customer's own row sorts before the orders, so however many there are, they stream through.
"""

from mrcluster import Job, Source


def customer(position, row):
    yield (row["id"], 0), row["name"]


def order(position, row):
    yield (row["customer"], 1), row["item"]


def join(customer_id, values, context):
    name = None
    for value in values:
        if context.key[1] == 0:
            name = value
        else:
            yield None, {"customer": customer_id, "name": name, "item": value}


job = Job(
    sources={"customers": Source(mapper=customer), "orders": Source(mapper=order)},
    reducer=join,
    group_key=lambda key: key[0],
    input_format="csv",
    output_format="csv",
)

if __name__ == "__main__":
    job.main()
