"""What a job's output looks like, so that overwriting one never removes anything else."""

import re

SUCCESS = "_SUCCESS"
_PART = re.compile(r"(.*/)?([^/]+-[mr]|part)-\d{5,}(\.[\w.]+)?|_bad/.*|_SUCCESS", re.DOTALL)


def is_job_output(name: str) -> bool:
    """Whether a job could have written the file of this name, relative to its output folder."""
    return _PART.fullmatch(name) is not None
