"""Input and output formats, by name or as objects with options. Each is imported when used."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from mrcluster.job.errors import JobDefinitionError

if TYPE_CHECKING:
    from mrcluster.formats.base import InputFormat as InputFormat
    from mrcluster.formats.base import OutputFormat as OutputFormat

_MODULE_BY_CLASS = {
    "InputFormat": "base",
    "OutputFormat": "base",
    "Text": "text",
    "KeyValue": "text",
    "NLines": "text",
    "Bytes": "text",
    "WholeFile": "whole",
    "FixedLength": "whole",
    "CSV": "csv",
    "TSV": "csv",
    "JSONLines": "jsonl",
    "Parquet": "parquet",
}
_BOTH = {"text": "Text", "csv": "CSV", "tsv": "TSV", "jsonl": "JSONLines", "parquet": "Parquet"}
_CLASS_BY_NAME = {
    "input": _BOTH
    | {"key_value": "KeyValue", "nlines": "NLines", "bytes": "Bytes", "whole_file": "WholeFile"},
    "output": _BOTH,
}
Direction = Literal["input", "output"]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_CLASS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_CLASS[name]}"), name)


def check(given: object, direction: Direction) -> None:
    names = _CLASS_BY_NAME[direction]
    if isinstance(given, str):
        if given.lower() in names:
            return
    elif isinstance(resolve(given, direction), __getattr__(f"{direction.title()}Format")):
        return
    raise JobDefinitionError(
        f"{given!r} is not an {direction} format. Give one of {', '.join(map(repr, names))}, "
        "or an object from mrcluster.formats."
    )


def resolve(given: object, direction: Direction) -> Any:
    if isinstance(given, str):
        given = __getattr__(_CLASS_BY_NAME[direction][given.lower()])
    return given() if isinstance(given, type) else given
