"""`unlink` and `forget`."""

import click

from memsyncd import places
from memsyncd.cli import output
from memsyncd.cli.output import plural, say
from memsyncd.engine import forget, unlink
from memsyncd.engine.session import working
from memsyncd.errors import MemsyncdError
from memsyncd.links.plan import BLOCKED
from memsyncd.links.reconcile import Reconciler


@click.command("unlink")
@click.argument("projects", nargs=-1, metavar="[PROJECT]...")
@click.option("--all", "everything", is_flag=True, help="Every project, and the service.")
@output.yes_option
def unlink_command(projects: tuple[str, ...], everything: bool, yes: bool) -> None:
    """Give projects a real memory folder again. The vault keeps its copy.

    PROJECT is a name from `memsyncd status`, or a path. It stays excluded until
    `memsyncd link --project PATH`.
    """
    if everything == bool(projects):
        raise click.UsageError("Name the projects to unlink, or give --all.")
    with working() as session:
        steps = Reconciler(session.vault, session.state).preview()
    linked = [step for step in steps if step.link and step.link.active]
    chosen = linked if everything else unlink.select(steps, projects)
    say(f"Claude Code gets back the memory of {plural(len(chosen), 'project')}:")
    output.print_some([f"{step.name}  {places.tilde(step.project.root)}" for step in chosen])
    output.confirm("Unlink, and remove the service?" if everything else "Unlink?", yes)
    after, remarks = unlink.unlink_all() if everything else (unlink.unlink(chosen, steps), [])
    for step in chosen:
        link = step.link
        if link and step.project.exists and not (link.own_setting and link.own_symlink):
            remarks.append(f"{step.name}: your own symlink or setting still leads to the vault.")
        if step.project.running:
            remarks.append(f"{step.name}: the open session uses the vault until you restart it.")
    for remark in remarks:
        say(remark)
    if failed := [step.hazards[0].message for step in after if step.state == BLOCKED]:
        raise MemsyncdError("\n".join(failed))
    say(f"Unlinked. {places.tilde(session.vault.root)} keeps its copy and history.", color="green")


@click.command("forget")
@click.argument("target", metavar="PROJECT|PATH")
@output.yes_option
def forget_command(target: str, yes: bool) -> None:
    """Erase a project or a note from the vault, the kept store and history.

    This cannot be undone. It shows what it will erase, and the copies that it cannot reach.
    """
    with working() as session:
        erasure = forget.plan(session, target)
    say("This erases for good:", color="red")
    output.print_some(erasure.paths)
    say(
        f"That is {plural(len(erasure.files), 'file')} in the vault, "
        f"{plural(erasure.kept_copies, 'kept version')}, and all trace in "
        f"{plural(erasure.commits, 'commit')}. Later commits get new ids, and git drops "
        "whatever no branch, tag or stash holds."
    )
    for step in erasure.projects:
        say(f"{places.tilde(step.project.root)} is unlinked and stays excluded.")
    say("Copies that memsyncd cannot reach:")
    for copy in erasure.out_of_reach:
        say(copy, "  - ", hang="    ")
    output.confirm("Erase?", yes)
    with working() as session:
        now = forget.plan(session, target)
        if (now.paths, now.files) != (erasure.paths, erasure.files):
            raise MemsyncdError("Its files changed after the preview, so nothing was erased.")
        forget.carry_out(session, now)
    say("Erased.", color="green")
