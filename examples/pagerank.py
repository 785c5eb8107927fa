"""Five rounds of PageRank over `FROM TO` lines. A page with no links passes nothing on."""

from mrcluster import Job, Step

ROUNDS, DAMPING = 5, 0.85


def edge(offset, line):
    source, target = line.split()
    yield source, [target]
    yield target, []


def start(page, links):
    yield page, (1.0, [target for some in links for target in some])


def share(page, state):
    rank, links = state
    yield page, (0.0, links)
    for target in links:
        yield target, (rank / len(links), [])


def gather(page, shares):
    total, links = 0.0, []
    for amount, some in shares:
        total += amount
        links += some
    yield page, (1 - DAMPING + DAMPING * total, links)


def rank(page, state):
    yield page, state[0]


rounds = [Step(mapper=share, reducer=gather)] * ROUNDS
job = Job(steps=[Step(mapper=edge, reducer=start), *rounds, Step(mapper=rank)])

if __name__ == "__main__":
    job.main()
