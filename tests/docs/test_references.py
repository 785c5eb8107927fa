"""The manual names every command, option and setting that there is, and none that there is not."""

import re
from dataclasses import fields
from inspect import signature

import pytest

from mrcluster import Job, Step
from mrcluster.job.settings import JobSettings
from mrcluster.launch.connection import WebSettings
from mrcluster.launch.options import SERVER_SECTIONS, LocalSettings
from pyhdfs_lite import settings
from tests.docs import manual
from tests.docs.manual import PAGES, PROGRAMS, ROOT

SECTIONS = {**SERVER_SECTIONS, "jobs": JobSettings, "local": LocalSettings, "web": WebSettings}
COMMANDS = {
    words: command
    for name, program in PROGRAMS.items()
    for words, command in [((name,), program), *manual.commands(program, (name,))]
}
SAID_ONCE = {"mrctl": {"--local", "--cluster"}, "dfs": set()}
"""Options that many commands take, which the reference gives in one sentence."""


def command_of(words):
    """Split a command line into the words that name its command, and the rest."""
    plain = re.sub(r"^dfs (-D \S+ )*-?(?=[a-z]{2})", "dfs ", " ".join(words)).split()
    name = max((key for key in COMMANDS if tuple(plain[: len(key)]) == key), key=len)
    return name, plain[len(name) :]


def listed_flags(program):
    """A command is listed by a row with its synopsis, or by a section with a table of options."""
    page, listed = f"docs/{program}.md", {}
    for heading, section in manual.sections(page).items():
        for row in manual.rows(section):
            if "Option" in row:
                name, _ = command_of(heading.strip("`").split())
                listed.setdefault(name, set()).update(
                    *map(manual.flags, manual.spans(row["Option"]))
                )
            elif "Command" in row:
                synopses = [f"{program} {each}".split() for each in manual.spans(row["Command"])]
                for name, rest in map(command_of, synopses):
                    # A bare name after a synopsis is another name for the same command.
                    same = command_of(synopses[0])[1]
                    listed.setdefault(name, set()).update(manual.flags(" ".join(rest or same)))
    return listed


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_reference_has_every_command_with_its_options(program):
    listed = listed_flags(program)
    if program == "mrctl":
        table = manual.rows(manual.sections("docs/streaming.md")["Options"])
        cells = [span for row in table for span in manual.spans(row["Option"])]
        listed["mrctl", "streaming"] = set(manual.flags(" ".join(cells)))
    leaves = {key for key, each in COMMANDS.items() if not hasattr(each, "commands")}
    assert listed.keys() == {key for key in leaves if key[0] == program}
    missing, unknown = [], []
    for name, flags in listed.items():
        options = manual.options(COMMANDS[name])
        shown = [options[flag] for flag in (flags | SAID_ONCE[program]) & options.keys()]
        missing += [(*name, f) for f, each in options.items() if not (each.hidden or each in shown)]
        unknown += [(*name, flag) for flag in flags - options.keys()]
    assert (missing, unknown) == ([], [])


@pytest.mark.parametrize("page", PAGES)
def test_every_command_line_names_a_command_and_its_options(page):
    code = [block.code for block in manual.blocks(page) if block.language in ("sh", "console")]
    for each in (*code, *manual.spans(manual.prose(page))):
        for words in manual.command_lines(each):
            name, rest = command_of(words)
            command = COMMANDS[name]
            if hasattr(command, "commands") and rest:
                assert rest[0].startswith("-") or rest[0].isupper(), words
            assert set(manual.flags(" ".join(rest))) <= {"--help", *manual.options(command)}, words


@pytest.mark.parametrize("section", settings.SECTIONS)
def test_the_reference_has_every_setting_with_its_default_and_its_other_name(section):
    kind = SECTIONS[section]
    table = manual.rows(manual.sections("docs/settings.md")[f"`{section}`"])
    rows = {row["Key"].strip("`"): row for row in table}
    assert rows.keys() == {field.name for field in fields(kind)}
    for field in fields(kind):
        row = rows[field.name]
        other_names = list(field.metadata.get("names", ()))
        assert manual.spans(row.get("Other name", "")) == other_names[:1], field.name
        if field.default in (None, "", ()):
            assert not manual.spans(row["Default"]), field.name
        else:
            [default] = manual.spans(row["Default"])
            assert settings.define(kind(), section, {f"{section}.{field.name}": default}) == kind()


def test_every_setting_that_a_page_names_exists():
    known = {name for key, kind in SECTIONS.items() for name in settings.define_names(kind, key)}
    pattern = rf"(?:`|-D )((?:{'|'.join(SECTIONS)})\.(?!md\b|txt\b)\w+)"
    named = {name for page in PAGES for name in re.findall(pattern, manual.text(page))}
    assert named and named - known == set()


def test_every_variable_is_in_the_manual_and_in_the_product():
    def variables(*patterns):
        texts = (path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
        return {name for text in texts for name in re.findall(r"\bMRCLUSTER_\w+", text)}

    product = variables("mrcluster/**/*.py", "pyhdfs_lite/**/*.py", "docker-compose*.yml")
    assert variables("docs/*.md") == product


def test_the_reference_has_every_option_of_a_job():
    table = manual.rows(manual.sections("docs/jobs.md")["Options of `Job`"])
    listed = {name for row in table for name in manual.spans(row["Option"])}
    named = (each for kind in (Job, Step) for each in signature(kind).parameters.values())
    assert listed == {each.name for each in named if each.kind != each.VAR_KEYWORD}
