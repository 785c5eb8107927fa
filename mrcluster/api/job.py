"""A job: its steps, what it reads and writes, and the ways to run it."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from mrcluster import formats
from mrcluster.api.step import Source, Step
from mrcluster.job import importing
from mrcluster.job.errors import JobDefinitionError

FilePath = str | os.PathLike[str]


class Job:
    """`Job(mapper, combiner, reducer, ...)` with any option of `Step`, or `Job(steps=[...])`."""

    def __init__(
        self,
        mapper: Any = None,
        combiner: Any = None,
        reducer: Any = None,
        *,
        name: str = "",
        steps: Sequence[Step] | None = None,
        input_format: str | formats.InputFormat = "text",
        output_format: str | formats.OutputFormat = "text",
        sources: Mapping[str, Source] | None = None,
        outputs: Mapping[str, str | formats.OutputFormat] | None = None,
        files: Sequence[FilePath] = (),
        archives: Sequence[FilePath] = (),
        settings: Mapping[str, Any] | None = None,
        **step_options: Any,
    ) -> None:
        _check_option_names(step_options)
        only = Step(mapper, combiner, reducer, **step_options)
        if steps is not None and only != Step():
            raise JobDefinitionError("With `steps`, the mapper and its options go in each Step.")
        self.steps = (only,) if steps is None else tuple(steps)
        if not self.steps or not all(isinstance(step, Step) for step in self.steps):
            raise JobDefinitionError("`steps` must be a list of one or more mrcluster.Step.")
        self.name = name
        self.input_format = input_format
        self.output_format = output_format
        self.sources = dict(sources or {})
        self.outputs = dict(outputs or {})
        self.files = _paths(files)
        self.archives = _paths(archives)
        self.settings = dict(settings or {})
        self.origin: importing.Origin | None = None
        """Set when tasks can get this job by importing its file. Otherwise it is pickled."""

        formats.check(input_format, "input")
        for given in (output_format, *self.outputs.values()):
            formats.check(given, "output")
        if not all(isinstance(source, Source) for source in self.sources.values()):
            raise JobDefinitionError("`sources` must map each name to an mrcluster.Source.")
        for label in (*self.sources, *self.outputs):
            if label == "part" or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", label):
                raise JobDefinitionError(
                    f"{label!r} can't name an input or an output: use a letter, then letters, "
                    "digits and _, 100 at most, and not 'part'."
                )

    def run(self, inputs: Any, output: FilePath, **options: Any) -> Any:
        """Run to the end, on the configured cluster or else embedded, and return the result."""
        importing.refuse_while_loading("run")
        from mrcluster import client

        return client.run(self, inputs, output, **options)

    def submit(self, inputs: Any, output: FilePath, **options: Any) -> Any:
        """Start on the configured cluster and return at once, with a handle to the job."""
        importing.refuse_while_loading("submit")
        from mrcluster import client

        return client.submit(self, inputs, output, **options)

    def main(self) -> None:
        """Run with the arguments of `mrctl submit`, taken from the command line."""
        if not importing.is_loading():
            from mrcluster.cli import job_main

            self.origin = importing.origin_in_main(self)
            job_main(self)

    def test(
        self, records: Iterable[Any], *, params: Mapping[str, Any] | None = None
    ) -> list[tuple[Any, Any]]:
        """Run in this process on a list of records, and return the output pairs."""
        from mrcluster.task.in_memory import run_on_list

        return run_on_list(self, records, params or {})


def _paths(given: Sequence[FilePath] | FilePath) -> list[str]:
    return [os.fspath(p) for p in ([given] if isinstance(given, str | os.PathLike) else given)]


def _check_option_names(options: Mapping[str, Any]) -> None:
    known = [field.name for field in fields(Step)]
    for name in options:
        if name not in known:
            from difflib import get_close_matches

            known += inspect.signature(Job).parameters
            nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
            raise JobDefinitionError(f"Job has no option `{name}`. The nearest is `{nearest}`.")
