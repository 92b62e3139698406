import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.recall import Notes

import memsyncd
from memsyncd.index.pointers import descriptions, pointers

WEBHOOKS = ("shop/webhooks.md", "Stripe webhooks are retried, so handlers must be idempotent")
PROMPT = "a customer was charged twice, I think the Stripe webhook fired again"


@pytest.fixture
def notes(machine):
    notes = Notes(machine)
    notes.add(
        {
            WEBHOOKS[0]: f"---\ndescription: {WEBHOOKS[1]}\n---\nCustomers were charged twice.",
            "shop/MEMORY.md": f"- [Webhooks](webhooks.md): {WEBHOOKS[1]}, or customers are charged",
            "shop/tests.md": "# Tests\n\nRun the tests and fix each error in the file.",
            "blog/迁移.md": "---\ndescription: 数据库迁移会锁住订单表\n---\n",
        }
    )
    return notes


def pointed(notes, prompt, include=("",), exclude=(), skip=()):
    return pointers(str(notes.file), prompt, include, exclude, skip)


def test_a_note_that_bears_on_the_prompt_is_pointed_at(notes):
    assert pointed(notes, PROMPT) == [WEBHOOKS]
    assert pointed(notes, "为什么数据库迁移这么慢") == [("blog/迁移.md", "数据库迁移会锁住订单表")]


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "yes, go ahead",
        "run the tests and fix the error in this file",
        "draw a stripe across the flag",
        "retry it, retrying worked for the compiler",
        '"*( NEAR \0 \ud800',
    ],
)
def test_it_is_silent_otherwise(notes, prompt):
    assert pointed(notes, prompt) == []


def test_words_that_many_notes_hold_are_no_reason_to_speak(notes):
    notes.add({f"log/{n}.md": f"Deployed the server to staging, run {n}." for n in range(400)})

    assert pointed(notes, "deploy the server to staging") == []
    assert pointed(notes, PROMPT) == [WEBHOOKS]


def test_a_request_is_heard_beside_a_long_paste(notes):
    paste = "".join(f"frame{n} at module{n}\n" for n in range(5000))

    assert pointed(notes, f"{PROMPT}\n{paste}") == pointed(notes, paste + PROMPT) == [WEBHOOKS]


def test_it_keeps_to_the_sight_and_repeats_nothing(notes):
    assert pointed(notes, PROMPT, include=("blog",)) == []
    assert pointed(notes, PROMPT, exclude=("SHOP",)) == []
    assert pointed(notes, PROMPT, skip={WEBHOOKS[0]}) == []


def test_at_most_three_are_named(notes):
    notes.add({f"{n}.md": "# Zebra quartz xylophone" for n in range(4)})
    notes.add({f"other/{n}.md": "" for n in range(100)})

    assert len(pointed(notes, "zebra quartz xylophone")) == 3


def test_an_index_that_cannot_be_read_has_nothing_to_say(notes):
    with closing(sqlite3.connect(notes.file)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert pointed(notes, PROMPT) == [WEBHOOKS]  # A writer is no obstacle.
        db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert pointed(notes, PROMPT) == []
    notes.file.write_text("junk" * 99)
    assert pointed(notes, PROMPT) == descriptions(str(notes.file), "shop") == []
    notes.file.unlink()
    assert pointed(notes, PROMPT) == descriptions(str(notes.file), "shop") == []
    assert not notes.file.exists()


def test_descriptions_come_newest_first(notes, machine):
    for age, name in enumerate(("tests", "webhooks", "MEMORY")):
        os.utime(notes.root / f"shop/{name}.md", (0, 1000 - age))
    notes.add({"shopping/a.md": "another folder"})
    file = notes.file.rename(machine.home / "odd? 100%25 #name.db")

    assert descriptions(str(file), "shop")[:2] == [
        ("shop/tests.md", "Run the tests and fix each error in the file.", 1000),
        (*WEBHOOKS, 999),
    ]


def test_it_imports_next_to_nothing(notes):
    script = (
        "import sys, sqlite3; before = set(sys.modules)\n"
        "from memsyncd.index.pointers import pointers\n"
        f"assert pointers({str(notes.file)!r}, {PROMPT!r}, [''], [], [])\n"
        "print(*set(sys.modules) - before)"
    )
    source = Path(memsyncd.__file__).parents[1]

    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=source, text=True)

    others = {name for name in loaded.split() if not name.startswith("memsyncd.index")}
    assert others <= {"memsyncd", "math", "unicodedata"}
