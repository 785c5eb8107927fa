"""The steps of an mrjob job."""

from __future__ import annotations

from typing import Any

INPUT, OUTPUT, GENERIC_ARGS = "<input>", "<output>", "<generic args>"
FUNCTIONS = {
    role: [role, *(f"{role}_{part}" for part in ("init", "final", "cmd", "pre_filter"))]
    for role in ("mapper", "combiner", "reducer")
}
FUNCTIONS["mapper"].append("mapper_raw")
ALL_FUNCTIONS = [name for names in FUNCTIONS.values() for name in names]


class MRStep:
    def __init__(self, **given: Any) -> None:
        if unknown := sorted(given.keys() - {*ALL_FUNCTIONS, "jobconf"}):
            raise TypeError(f"MRStep has no option {unknown[0]!r}.")
        if given.keys().isdisjoint(ALL_FUNCTIONS):
            raise ValueError("An MRStep needs a mapper, a combiner or a reducer.")
        self._given = given
        exclusive = {f"{role}_cmd": names for role, names in FUNCTIONS.items()}
        exclusive["mapper_raw"] = ["mapper", "mapper_pre_filter"]
        for name, others in exclusive.items():
            for other in others:
                if other != name and self[name] and self[other]:
                    raise ValueError(f"An MRStep can't have both {name} and {other}.")

    def __getitem__(self, name: str) -> Any:
        return self._given.get(name)

    def has(self, role: str) -> bool:
        return any(self[name] for name in FUNCTIONS[role])


class _Unsupported:
    """It can be imported and made. A job whose `steps()` returns one is refused."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass


class JarStep(_Unsupported):
    pass


class SparkStep(_Unsupported):
    pass


class SparkJarStep(_Unsupported):
    pass


class SparkScriptStep(_Unsupported):
    pass


class StepFailedException(Exception):
    pass
