"""Fills the command reference from the commands themselves, so that it cannot fall behind."""

import typer

from latentome.cli.commands import app


def describe(command, name):
    if hasattr(command, "commands"):
        return "".join(describe(inner, f"{name} {word}") for word, inner in command.commands.items())
    rows = []
    for option in command.params:
        spelling = option.metavar if option.param_type_name == "argument" else ", ".join(option.opts)
        default = "" if option.default in (None, False) else f"`{option.default}`"
        rows.append(f"| `{spelling}` | {option.help} | {default} |\n")
    return f"\n## {name}\n\n{command.help}\n\n| | | default |\n|---|---|---|\n{''.join(rows)}"


def on_page_markdown(markdown, **_):
    return markdown.replace("<!-- commands -->", describe(typer.main.get_command(app), "latentome"))
