"""One mapper, combiner or reducer at work: its instance, its context and its calls."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any

from mrcluster.api.code import Code
from mrcluster.api.context import Context, TaskState
from mrcluster.columns.column import EmitError, shorten
from mrcluster.task.collector import Collector, Sink
from mrcluster.task.faults import USER_ERRORS, code_failure


class Stage:
    def __init__(self, code: Code, state: TaskState, sink: Sink, named: Mapping[str, Sink]) -> None:
        self.code = code
        who = f"{code.role} {code.name}"
        self.out = Collector(sink, who)
        others = {name: Collector(each, who) for name, each in named.items()}
        self.collectors = [self.out, *others.values()]
        self.context = Context(state, self.out, others)
        self.instance: Any = None
        self._function = code.given

    @contextmanager
    def running(self) -> Iterator[None]:
        """Between `setup` and `cleanup`. The body reports its own failures, with their place."""
        try:
            with self._hook():
                if self.code.method:
                    given = self.code.given
                    self.instance = given() if isinstance(given, type) else copy.deepcopy(given)
                    self._function = getattr(self.instance, self.code.method)
                self._call_hook("setup")
            yield
            with self._hook():
                self._call_hook("cleanup")
        finally:
            with self._hook():
                closed = getattr(self.instance, "close", lambda: None)()
        with self._hook():
            # Hadoop's old API emits its last pairs there.
            self._emit(closed or [])
            self.flush()

    def call_rows(self, keys: Iterator[Any], values: Iterable[Any]) -> None:
        """If this raises, the key that `keys` gave last is the one that failed."""
        function, context = self._function, self.context
        if self.code.is_generator:
            extra = [repeat(context)] if self.code.takes_context else []
            self.out.drain(chain.from_iterable(map(function, keys, values, *extra)))
        # Not through map(), which would take a StopIteration of the function's for the end.
        elif self.code.takes_context:
            for key, value in zip(keys, values):  # noqa: B905
                if (result := function(key, value, context)) is not None:
                    self._emit(result)
        else:
            for key, value in zip(keys, values):  # noqa: B905
                if (result := function(key, value)) is not None:
                    self._emit(result)

    def call_batch(self, keys: Any, values: Any) -> None:
        result = self._function(keys, values, *[self.context] * self.code.takes_context)
        for pair in result if self.code.is_generator else () if result is None else [result]:
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise EmitError("A batch function returns, or yields, `keys, values`.")
            self.out.write_batch(*pair)

    def call_stream(self, stream: Iterator[Any]) -> None:
        with self._hook():
            if (result := self._function(stream, self.context)) is not None:
                self._emit(result)

    def flush(self) -> None:
        for collector in self.collectors:
            collector.flush()

    def _emit(self, result: Any) -> None:
        if isinstance(result, tuple | str | bytes | dict) or not isinstance(result, Iterable):
            raise EmitError(
                f"It returned {shorten(result)}. Emit with `yield key, value`, or return a list "
                "of pairs."
            )
        self.out.drain(result)

    def _call_hook(self, name: str) -> None:
        hook = getattr(self.instance, name, None)
        if hook and (result := hook(self.context)) is not None:
            self._emit(result)
        self.flush()

    @contextmanager
    def _hook(self) -> Iterator[None]:
        try:
            yield
        except USER_ERRORS as error:
            raise code_failure(self.code, error) from error
