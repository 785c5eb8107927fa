from mrcluster import Job, batch, reducers
from mrcluster.formats import CSV


def revenue(position, row):
    yield row["product"], row["cents"]


@batch
def revenues(positions, rows):
    return rows["product"], rows["cents"]


orders = CSV(types={"cents": int})
by_row = Job(input_format=orders, mapper=revenue, reducer=reducers.Sum)
by_batch = Job(input_format=orders, mapper=revenues, reducer=reducers.Sum)
