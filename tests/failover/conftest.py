from contextlib import closing

import pytest

from tests.failover.postgres import Server, programs
from tests.support import require


@pytest.fixture(scope="session")
def postgres():
    require(programs(), "PostgreSQL's server is not installed")
    with closing(Server()) as server:
        yield server
