import pytest

from mrcluster.formats.local import local_input, open_local
from mrcluster.job.errors import InputError


def test_a_file_that_has_grown_is_still_read(tmp_path):
    path = tmp_path / "log"
    path.write_text("one\n")
    noted = local_input(path, 64)
    with path.open("a") as file:
        file.write("two\n")
    with open_local(noted) as stream:
        assert stream.read(noted.size) == b"one\n"


@pytest.mark.parametrize("content", ["a", "other and longer\n"])
def test_a_file_that_was_written_anew_is_refused(tmp_path, content):
    path = tmp_path / "log"
    path.write_text("one\n")
    noted = local_input(path, 64)
    path.write_text(content)
    with pytest.raises(InputError, match="changed after the job was submitted"):
        open_local(noted)
