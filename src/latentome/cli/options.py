"""Lets a command take whole groups of options, as `workflows/options.py` declares them. Typer takes only flat ones."""

import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, Field, fields
from inspect import Parameter, Signature, get_annotations, signature
from typing import Annotated, Any

from typer import Option

from latentome.workflows.options import Options

Command = Callable[..., None]


def with_option_groups(
    *, without: Collection[str] = (), defaults: Mapping[str, Any] | None = None
) -> Callable[[Command], Command]:
    """Offer the fields of each parameter whose type is an `Options`, but for those in `without`."""

    def flatten(command: Command) -> Command:
        groups: dict[str, type[Options]] = {}
        parameters: dict[str, Parameter] = {}
        for name, parameter in signature(command).parameters.items():
            if isinstance(group := parameter.annotation, type) and issubclass(group, Options):
                groups[name] = group
                offered = [field for field in fields(group) if field.name not in without]
                parameters |= {field.name: _parameter(field, group, defaults or {}) for field in offered}
            else:
                parameters[name] = parameter.replace(kind=Parameter.KEYWORD_ONLY)
        own = set(signature(command).parameters) - set(groups)

        @functools.wraps(command)
        def flat(**typed: Any) -> None:
            filled = {name: _filled(group, typed) for name, group in groups.items()}
            command(**{name: typed[name] for name in own}, **filled)

        flat.__dict__["__signature__"] = Signature(list(parameters.values()))
        flat.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
        return flat

    return flatten


def _parameter(field: Field[Any], group: type[Options], defaults: Mapping[str, Any]) -> Parameter:
    declaring = next(owner for owner in group.__mro__ if field.name in get_annotations(owner))
    spelling = field.metadata["spelling"]
    option = Option(
        *spelling.flags, help=spelling.help, metavar=spelling.metavar, rich_help_panel=vars(declaring).get("PANEL")
    )
    default = defaults.get(field.name, field.default)
    if default is MISSING:
        default = Parameter.empty if field.default_factory is MISSING else None
    kind = field.type if spelling.parse is None else list[str]
    return Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


def _filled(group: type[Options], typed: Mapping[str, Any]) -> Options:
    values = {}
    for field in fields(group):
        if (value := typed.get(field.name)) not in (None, []):
            parse = field.metadata["spelling"].parse
            values[field.name] = value if parse is None else parse(value)
    return group(**values)
