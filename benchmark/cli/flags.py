"""Flags: those that are made from a suite's fields, and others that several commands share."""

import inspect
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from benchmark.suite.commands import no_use
from benchmark.suite.fields import FLAGS, flag_of

ONE_SECTION = 15  # the most flags that a command's help lists without sections
log = logging.getLogger("benchmark")


class Command(TyperCommand):
    """A command that has its help in sections, and names a flag that is misplaced or repeated."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        own = {name for parameter in self.params for name in parameter.opts}
        if others := {word.partition("=")[0] for word in args} & {*map(flag_of, FLAGS)} - own:
            raise no_use(str(self.name), min(others))
        for parameter, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not parameter.multiple:
                log.warning("%s is given %d times; only the last counts.", parameter.opts[0], count)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            kind = f"{parameter.param_type_name.capitalize()}s"
            heading = getattr(parameter, "rich_help_panel", None) or kind
            sections[heading].append(parameter.get_help_record(ctx))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=24)


def flag(metavar: str, help: str, *names: str, section: str | None = None) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=help, show_default=False, rich_help_panel=section
    )


Many = list[str] | None
SuiteName = Annotated[
    str | None, typer.Argument(help="A YAML file or a name from `bench list suites`.")
]
Output = Annotated[Path | None, flag("FILE", "Write here, not to standard output.")]
Force = Annotated[bool, flag("", "Replace files that this command did not write.", "--force")]
ReportFormat = Annotated[
    str | None,
    flag("FORMAT", "table, md, csv, json, latex or html, or a report's bib. Default: by --output."),
]
Plots = Annotated[Path | None, flag("DIR", "Also write the plots here, as PNG, PDF and SVG.")]
Format = Annotated[str, flag("FORMAT", "table or json. Default: table.")]


def with_flags(fields: Collection[str], **own_help: str) -> Callable[[Any], Any]:
    """A decorator that makes a flag of each field, and passes them as the command's `**options`.

    An option is None unless its flag is given, so that it does not override a suite.
    """

    def decorate(command: Any) -> Any:
        *parameters, _options = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        for name in sorted(fields, key=list(FLAGS).index):
            annotation = _flag_for(name, own_help.get(name), len(fields) > ONE_SECTION)
            parameters.append(inspect.Parameter(name, keyword, default=None, annotation=annotation))
        command.__signature__ = inspect.Signature(parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def _flag_for(name: str, help: str | None, in_section: bool) -> Any:
    """The flag's annotation. Its value stays text, which the field then reads as it does YAML's."""
    field: Any = FLAGS[name].model_fields[name]
    metavar, help = field.json_schema_extra["metavar"], help or field.description
    if field.default and "Default:" not in help:
        default = field.default[0] if isinstance(field.default, tuple) else field.default
        help += f" Default: {default}."

    names = [flag_of(name)]
    if "unlabelled" in name:
        names.append(flag_of(name.replace("unlabelled", "unlabeled")))
    if field.annotation == bool | None:
        names = [f"{flag_of(name)}/{flag_of(f'no_{name}')}"]
    kind = Many if metavar.endswith("...") else str | None if metavar else bool | None
    section = str(FLAGS[name].__doc__).removesuffix(".") if in_section else None
    return Annotated[kind, flag(metavar, help, *names, section=section)]
