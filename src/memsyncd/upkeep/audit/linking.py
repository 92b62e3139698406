"""Links that lead nowhere or to several places, links in the wrong style, and orphans."""

import os
import posixpath
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from memsyncd.fs import walk
from memsyncd.index import paths
from memsyncd.upkeep.audit.finding import Edit, Finding, on_line
from memsyncd.upkeep.audit.survey import DAILY_BLOCK, MEMORY_INDEX, Edge, Survey, is_a_habit
from memsyncd.vault import generated

FEW_ORPHANS = 10
_PLACEHOLDER = re.compile(r"{{|<%|\$\{")
_UNFIT_FOR_WIKILINKS = re.compile(r"[#|^\[\]]|%%")
# Code comes first, so that a link shown in it is passed over.
_LINK = re.compile(
    r"(`+).*?\1|\[\[(?P<name>[^\[\]|#]+?)(?=\\?\||#|\]\])"
    r"|\[(?P<label>[^\[\]]*)\]\((?P<address>[^\s()#]+)(?P<anchor>#[^\s()]*)?\)"
)


def check_links(survey: Survey) -> Iterator[Finding]:
    edges = [edge for edge in survey.edges if edge.source in survey.authored]
    styled = [e for e in edges if not e.embed and not survey.memory_folder(e.source)]
    has_unseen_folders = any((survey.root / path).is_dir() for path in survey.unknown)
    for edge in edges:
        if edge.found:
            yield from _ambiguous(survey, edge, edge.found)
        elif not _may_be_fine(survey, edge, has_unseen_folders):
            yield _broken(survey, edge)
    if is_a_habit(sum(not edge.markdown for edge in styled), len(styled)):
        for edge in styled:
            if edge.markdown and edge.found and edge.source in survey.ordinary:
                yield from _wrong_style(edge, edge.found)


def _may_be_fine(survey: Survey, edge: Edge, has_unseen_folders: bool) -> bool:
    if _PLACEHOLDER.search(edge.target) or (has_unseen_folders and "/" not in edge.target):
        return True
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(edge.source), edge.target))
    places = (beside.lstrip("/"), edge.target.lstrip("/"))
    if any(walk.within(place, survey.unknown) for place in places):
        return True
    if not edge.markdown:
        # A project's note links to its index before Claude has written one.
        project = edge.source.removesuffix(".md")
        index = f"{project}/{MEMORY_INDEX}"
        return f"{edge.target}.md" == index and survey.memory_folder(index) == project
    is_about_code = survey.memory_folder(edge.source) and not paths.is_note(edge.target)
    return bool(is_about_code) or any(os.path.lexists(survey.root / place) for place in places)


def _broken(survey: Survey, edge: Edge) -> Finding:
    is_entry = posixpath.basename(edge.source) == MEMORY_INDEX
    rule, message = "dead-entry" if is_entry else "broken-link", f"`{edge.target}` leads nowhere."
    folder = survey.memory_folder(edge.source)
    # Another project's memory of the same name is about something else.
    namesakes = [
        path
        for path in survey.by_stem.get(paths.stem_key(edge.target), ())
        if survey.memory_folder(path) == folder and path != edge.source
    ]
    if len(namesakes) != 1 or _UNFIT_FOR_WIKILINKS.search(moved := namesakes[0]):
        return Finding(rule, edge.source, edge.line, message, "Correct the link, or remove it.")
    fix = f"Point it at `{moved}`."
    return Finding(rule, edge.source, edge.line, message, fix, (moved,), _repointed(edge, moved))


def _ambiguous(survey: Survey, edge: Edge, found: str) -> Iterator[Finding]:
    namesakes = survey.by_stem.get(paths.stem_key(edge.target), [])
    if len(namesakes) < 2 or "/" in edge.target:
        return
    # A file at the top, or beside the note, is meant beyond doubt.
    if posixpath.dirname(found) not in ("", posixpath.dirname(edge.source)):
        message = f"`{edge.target}` fits {len(namesakes)} files, and opens `{found}`."
        fix = "Add the folder to the link."
        yield Finding("ambiguous-link", edge.source, edge.line, message, fix, tuple(namesakes))


def _means(link: re.Match[str], edge: Edge) -> bool:
    written = unquote(link["address"] or "") if edge.markdown else (link["name"] or "").strip()
    return written == edge.target


def _repointed(edge: Edge, path: str) -> Edit:
    def rewrite(link: re.Match[str]) -> str:
        if not _means(link, edge):
            return link[0]
        if not edge.markdown:
            return "[[" + path.removesuffix(".md")
        relative = posixpath.relpath("/" + path, "/" + posixpath.dirname(edge.source))
        address = quote(relative, errors="surrogateescape")
        return f"[{link['label']}]({address}{link['anchor'] or ''})"

    return on_line(edge.line, lambda line: _LINK.sub(rewrite, line))


def _wrong_style(edge: Edge, found: str) -> Iterator[Finding]:
    def rewrite(link: re.Match[str]) -> str:
        label, anchor = link["label"], unquote(link["anchor"] or "")
        # A wikilink's label shows no formatting.
        if not _means(link, edge) or not label or re.search(r"[*`|<\[\]]", label + anchor):
            return link[0]
        bar = "\\|" if "|" in re.sub(r"\[\[.*?\]\]", "", link.string) else "|"
        return f"[[{found.removesuffix('.md')}{anchor}{bar}{label}]]"

    if paths.is_note(found) and not _UNFIT_FOR_WIKILINKS.search(found):
        message = f"`{edge.target}` is a Markdown link, and this vault uses wikilinks."
        edit = on_line(edge.line, lambda line: _LINK.sub(rewrite, line))
        fix = "Make it a wikilink."
        yield Finding("markdown-link", edge.source, edge.line, message, fix, (found,), edit)


def check_orphans(survey: Survey) -> Iterator[Finding]:
    if any(paths.is_note(path) or (survey.root / path).is_dir() for path in survey.unknown):
        return  # Any note could be linked from one that cannot be read.
    linked: set[str] = set()
    for edge in survey.edges:
        if edge.found in survey.notes and edge.found != edge.source and not _is_ours(survey, edge):
            linked.update((edge.source, edge.found))
    notes = [path for path in survey.ordinary if not survey.memory_folder(path)]
    orphans = [path for path in notes if path not in linked]
    if len(orphans) <= max(FEW_ORPHANS, len(notes) // 2):
        for path in orphans:
            message = "It links to no note, and no note links to it."
            yield Finding("orphan", path, 1, message, "Link it from a related note.")


def _is_ours(survey: Survey, edge: Edge) -> bool:
    """Reporting an orphan with a link must not cure it."""
    if edge.source in survey.daily_notes:
        block = generated.block_in(survey.data(edge.source), DAILY_BLOCK) or ""
        lines = survey.text(edge.source).split("\n")[edge.line - 1 : edge.line]
        return any(line in block.split("\n") for line in lines)
    return edge.source == survey.config.upkeep.review_note
