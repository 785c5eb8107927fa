"""A Hadoop Streaming command line, as a job."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mrcluster.api.job import Job
from mrcluster.compat import formats
from mrcluster.compat.aggregate import Aggregate
from mrcluster.compat.commands import CommandMapper, CommandReducer
from mrcluster.compat.conf import PARTITIONER, StepConf, java_class, split_properties
from mrcluster.compat.process import Command
from mrcluster.compat.side_files import SideFiles
from mrcluster.job.errors import SettingError

_WORD = re.compile(r"""'([^']*)'?|"([^"]*)"?|([^ '"]+)""")
_JAVA_CLASS = re.compile(r"(org|com|net|edu)(\.[a-z_][a-z0-9_]*)+\.[A-Z][\w$]+")
_SYSTEM_FILE = re.compile(r"/(usr|etc|proc|sys|dev)/.*|(/.*)?/s?bin/[^/.]*(\.\d+)?")


@dataclass
class Streaming:
    """The options that make the job. Where it runs, and on what, are not among them."""

    mapper: str | None = None
    combiner: str | None = None
    reducer: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[str] = ()
    archives: Sequence[str] = ()
    partitioner: str | None = None
    inputformat: str | None = None
    outputformat: str | None = None
    lazy_output: bool = False

    def job(self) -> Job:
        partitioner = {PARTITIONER: self.partitioner} if self.partitioner else {}
        own, settings = split_properties({**self.properties, **partitioner})
        conf = replace(StepConf.parse(own), variables=self.variables)
        side = SideFiles(self.files, self.archives)
        input_format, with_offsets = formats.input_format(self.inputformat, conf)
        mapper = _command("-mapper", self.mapper, side)
        options = {}
        if self.reducer != "NONE":
            options = conf.step_options()
            if self.reducer == "aggregate":
                options["reducer"] = Aggregate(conf)
            else:
                options["reducer"] = _reducer(_command("-reducer", self.reducer, side), conf)
            if combiner := _command("-combiner", self.combiner, side):
                options["combiner"] = CommandReducer(combiner, conf, "combiner")
        return Job(
            CommandMapper(mapper, conf, with_offsets),
            name="streaming",
            input_format=input_format,
            output_format=formats.output_format(self.outputformat, self.lazy_output),
            files=side.files,
            archives=side.archives,
            settings=settings,
            **options,
        )


def _reducer(command: Command | None, conf: StepConf) -> CommandReducer:
    """With no command, the key that the mapper's line was cut into is the output's key."""
    if command is None:
        conf = replace(conf, reduce_input_separator=conf.map_cut.separator, reduce_cut=conf.map_cut)
    return CommandReducer(command, conf)


def split_words(command: str) -> list[str]:
    """As Hadoop does: spaces part words, quotes group and also end one, and nothing escapes."""
    return [word for parts in _WORD.findall(command) if (word := "".join(parts))]


def _command(flag: str, given: str | None, side: SideFiles) -> Command | None:
    if given is None:
        return None
    if _JAVA_CLASS.fullmatch(given) and not os.path.exists(given):
        java_class(flag, given, "IdentityMapper" if flag == "-mapper" else "IdentityReducer")
        return None
    if not (words := split_words(given)):
        raise SettingError(f"{flag} needs a command, such as `cat`.")
    return Command(list(_shipping(words, side)))


def _shipping(words: Iterable[str], side: SideFiles) -> Iterable[str]:
    """A word that names a file of the user's on this machine becomes its name in the task."""
    for word in words:
        shipped = os.path.normpath(word).partition("/")[0] in side.names
        if os.path.isfile(word) and not (shipped or _SYSTEM_FILE.fullmatch(word)):
            name = side.add(word)
            yield name if name == word else f"./{name}"
        else:
            yield word
