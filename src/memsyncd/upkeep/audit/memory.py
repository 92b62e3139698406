"""Each project's MEMORY.md: what the client cuts, what it leaves out, and what it costs."""

from collections.abc import Iterator
from urllib.parse import quote

from memsyncd.claude.memory_index import CLIENT_CHARACTERS, CLIENT_LINES, loaded_part
from memsyncd.upkeep.audit.finding import Edit, Finding
from memsyncd.upkeep.audit.survey import MEMORY_INDEX, Survey
from memsyncd.vault import credentials, generated

BYTES_PER_TOKEN = 4


def check_memory(survey: Survey) -> Iterator[Finding]:
    for folder, notes in survey.memories.items():
        index = f"{folder}/{MEMORY_INDEX}"
        if index not in survey.notes:
            continue  # Evicted, or absent: then the client writes one.
        text = survey.text(index)
        loaded = loaded_part(text)
        if cut := text.strip().removeprefix(loaded).strip():
            line = text.count("\n", 0, text.rindex(cut)) + 1
            lost = cut.split("\n")
            # One line alone would not show that it belongs to a private key.
            first = lost[0] if lost[0] in credentials.mask_text(text) else "a credential"
            message = f"Claude Code never loads the last {len(lost)} line(s), from: {first}"
            fix = f"Shorten it to {CLIENT_LINES} lines and {CLIENT_CHARACTERS:,} characters."
            yield Finding("index-overflow", index, line, message, fix)
        listed = {edge.found for edge in survey.edges if edge.source == index}
        for path in notes:
            name = path.removeprefix(folder + "/")
            is_named = any(f"{lead}{name}" in f" {text}" for lead in " \n`(/*")
            if path not in listed and not is_named and path in survey.ordinary:
                message, fix = f"{MEMORY_INDEX} does not list `{name}`.", "Add an entry for it."
                entry = _entry(survey, path, name)
                yield Finding("unindexed", path, 1, message, fix, (), entry, index)
        always = len(loaded.encode()) // BYTES_PER_TOKEN
        on_demand = sum(len(survey.data(path)) for path in notes) // BYTES_PER_TOKEN
        message = f"About {always:,} tokens at every start, and {on_demand:,} more on demand."
        yield Finding("memory-cost", index, 1, message, "Shorter entries cost less.")


def _entry(survey: Survey, path: str, name: str) -> Edit:
    note = survey.notes[path]
    line = f"- [{generated.plain(note.title, 80)}]({quote(name, errors='surrogateescape')})"
    line += f" — {generated.plain(note.summary, 150)}" if note.summary else ""

    def append(data: bytes) -> bytes:
        newline = b"\r\n" if b"\r\n" in data else b"\n"
        gap = newline if data and not data.endswith(b"\n") else b""
        return data + gap + line.encode(errors="replace") + newline

    return append
