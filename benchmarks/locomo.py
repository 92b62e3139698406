"""LoCoMo (snap-research/LoCoMo) as vaults: one per conversation, one note per session."""

import json
import re
from datetime import datetime
from typing import NamedTuple


class Conversation(NamedTuple):
    notes: dict[str, str]
    questions: list[tuple[str, set[str]]]  # Each with the notes that hold its evidence.


def load(path):
    with open(path) as file:
        return [_conversation(sample) for sample in json.load(file)]


def _conversation(sample):
    """Only the dialogue and its date: the data set's summaries and observations are left out."""
    notes, sessions = {}, sample["conversation"]
    for key, turns in sessions.items():
        if re.fullmatch(r"session_\d+", key):
            when = datetime.strptime(sessions[f"{key}_date_time"], "%I:%M %p on %d %B, %Y")
            notes[f"{key}.md"] = f"---\ndate: {when:%Y-%m-%d}\n---\n" + "\n".join(map(_line, turns))
    questions = []
    for each in sample["qa"]:
        numbers = re.findall(r"D:?(\d+):", " ".join(each["evidence"]))
        if evidence := {f"session_{number}.md" for number in numbers} & notes.keys():
            questions.append((each["question"], evidence))
    return Conversation(notes, questions)


def _line(turn):
    photo = f" [{turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return f"{turn['speaker']}: {turn['text']}{photo}\n"
