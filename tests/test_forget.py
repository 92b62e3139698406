import pytest
from support.machine import ICLOUD, snapshot, write

WORD = "zanzibar"


def traces(machine):
    objects = machine.git("cat-file", "--batch-all-objects", "--batch")
    files = [path for path, (data, _) in snapshot(machine.home).items() if WORD.encode() in data]
    return files + ["history"] * (WORD in objects)


@pytest.mark.parametrize("vault", ["ClaudeVault", ICLOUD])
def test_a_note_is_erased_with_its_old_names_and_copies(machine, vault):
    shop = machine.project("code/shop")
    shop.remember("other.md", "stays\n")
    shop.remember(f"{WORD}.md", f"about {WORD}\n" * 5)
    machine.link(vault=vault)
    (shop.target / f"{WORD}.md").rename(shop.target / "renamed.md")
    machine.sync()
    shop.remember("renamed.md", f"more {WORD}\n")
    shop.remember("renamed.dup.md", f"copy {WORD}\n")
    shop.remember("other.md", "stays, edited\n")
    machine.sync()

    assert "cannot reach" in machine.run("forget", "AI/memory/shop/renamed.md", status=1)
    assert traces(machine)
    machine.run("forget", "AI/memory/shop/renamed.md", "--yes")

    assert traces(machine) == []
    assert machine.git("status", "--porcelain") == machine.git("fsck") == ""
    machine.run("restore", "shop/other.md", "--yes")
    assert (shop.target / "other.md").read_text() == "stays\n"


def test_a_project_is_erased_and_stays_out(machine, shop):
    shop.remember("x.md", WORD)
    blog = machine.project("code/blog")
    blog.remember("post.md", "post\n")
    machine.sync()

    machine.run("forget", "shop", "--yes")
    assert traces(machine) == []
    shop.remember("again.md", "again\n")
    machine.sync()

    assert machine.tracked() == ["AI/memory/blog.md", "AI/memory/blog/post.md"]
    assert (shop.state, shop.settings.exists()) == ("excluded", False)


def test_the_users_other_refs_are_named_and_left_alone(machine, shop):
    shop.remember("x.md", WORD)
    machine.sync()
    machine.git("tag", "v1")
    assert "refs/tags/v1" in machine.run("forget", "AI/memory/shop/x.md", "--yes")
    assert machine.git("show", "v1:AI/memory/shop/x.md") == WORD
    assert machine.committed("AI/memory/shop/x.md") is None


def test_the_users_own_commits_and_staged_work_survive(machine, shop):
    write(machine.vault / "mine.md", "mine\n")
    shop.remember("x.md", WORD)
    machine.git("add", ".")
    machine.git("commit", "-qm", "my own words")
    write(machine.vault / "staged.md", "staged\n")
    machine.git("add", "staged.md")

    machine.run("forget", "AI/memory/shop/x.md", "--yes")

    assert machine.git("log", "-1", "--format=%an %s") == "Ada my own words\n"
    assert machine.git("status", "--porcelain") == "A  staged.md\n"
    assert traces(machine) == []


@pytest.mark.parametrize("target", ["nonesuch", "~/ClaudeVault", ".git", "../x"])
def test_a_wrong_target_erases_nothing(machine, shop, target):
    before = snapshot(machine.vault)
    machine.run("forget", target, "--yes", status=1)
    assert snapshot(machine.vault) == before
