"""`board`."""

import click

from memsyncd.cli.output import json_option, plural, print_json, say
from memsyncd.engine import board


@click.command("board")
@json_option
def board_command(as_json: bool) -> None:
    """Refresh the Kanban board from the vault and GitHub.

    A ticked backlog card ticks its source. Your own cards and lanes stay.
    """
    result = board.refresh()
    if as_json:
        print_json(result.as_json())
        return
    outcome = "was refreshed" if result.changed else "is up to date"
    say(f"{result.path} {outcome}{', without GitHub' if result.github_problem else ''}.")
    if result.ticked:
        say(f"Ticked {plural(result.ticked, 'backlog item')} at the source.")
    if result.read_only:
        say(f"Left {plural(result.read_only, 'item')} in agent.read_only for you to tick.")
    if result.is_new_problem:
        say(f"{result.github_problem} Earlier GitHub cards stay.", color="yellow")
