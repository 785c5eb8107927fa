"""fsspec's own tests of what every file system must do."""

import fsspec
import pytest
from fsspec.tests import abstract

pytestmark = pytest.mark.slow


class Fixtures(abstract.AbstractFixtures):
    @pytest.fixture
    def fs(self, cluster):
        return fsspec.filesystem("dfs")

    @pytest.fixture
    def fs_path(self, root):
        return root


class TestCopy(abstract.AbstractCopyTests, Fixtures):
    pass


class TestGet(abstract.AbstractGetTests, Fixtures):
    pass


class TestPut(abstract.AbstractPutTests, Fixtures):
    pass


class TestOpen(abstract.AbstractOpenTests, Fixtures):
    pass


class TestPipe(abstract.AbstractPipeTests, Fixtures):
    pass
