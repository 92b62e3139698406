"""Choices about a project hold when it, its folder or the vault moves."""

import shutil

import pytest
from support.machine import Project, git, notes_in, write


def moved(machine, project, to):
    new = Project(machine, project.root.rename(machine.home / to))
    new.start()
    return new


@pytest.mark.parametrize("deleted", ["before link", "after link"])
def test_a_repository_excluded_by_origin_stays_out_once_deleted(machine, deleted):
    secret = machine.project("code/secret", "git@github.com:acme/secret")
    secret.remember("nda.md", "nda\n")
    if deleted == "after link":
        machine.link("--exclude", "github.com/acme/*")
        shutil.rmtree(machine.state)
    shutil.rmtree(secret.root)
    machine.link("--exclude", "github.com/acme/*")
    assert not (machine.vault / "AI").exists()


@pytest.mark.parametrize("command", [["unlink", "a"], ["unlink", "--all"], ["forget", "a"]])
def test_a_project_that_moved_before_it_was_unlinked_loses_its_setting(machine, command):
    old = machine.project("code/a")
    old.remember("n.md", "n\n")
    machine.link()
    new = Project(machine, old.root.rename(machine.home / "b"))
    machine.run(*command, "--yes")

    new.start()
    machine.sync()
    new.remember("later.md", "later\n")
    machine.sync()

    assert (new.state, new.settings.exists()) == ("excluded", False)


def test_a_new_project_at_a_moved_ones_path_does_not_take_its_memory(machine):
    first = machine.project("code/app")
    first.remember("n.md", "n\n")
    machine.link()
    old = moved(machine, first, "code/app-old")
    new = machine.project("code/app")
    machine.sync()
    machine.sync()
    assert (notes_in(old.memory), notes_in(new.memory)) == ({"n.md": "n\n"}, {})


def test_a_repository_made_above_a_linked_folder_orphans_nothing(machine):
    api = machine.project("mono/api", repository=False)
    api.remember("n.md", "n\n")
    machine.link()
    git(machine.home, "init", "-q", "mono")
    machine.sync()
    assert api.state == "linked"
    assert git(machine.home / "mono", "status", "--porcelain") == ""


def test_a_moved_folder_stays_private_and_hidden_from_the_users_repository(machine):
    project = machine.project("code/a")
    project.remember("n.md", "n\n")
    git(machine.home, "init", "-q", "Notes")
    git(machine.home / "Notes", "remote", "add", "origin", "https://example.com/ada/notes")
    machine.link("--project", project.root, "--private", vault="Notes")

    project.target.rename(machine.vault / "Diary")
    machine.sync()

    assert project.status["private"] is True
    assert git(machine.vault, "status", "--porcelain") == ""


def test_going_back_to_an_earlier_vault_brings_the_edits(machine, shop):
    machine.link(vault="Second")
    shop.remember("retry.md", "edited in the second\n")
    machine.link(vault="ClaudeVault")
    assert notes_in(shop.target).keys() == {"MEMORY.md", "retry.md"}
    assert notes_in(shop.target)["retry.md"] == "edited in the second\n"


def test_a_folder_renamed_while_unlinked_is_found_again(machine, shop):
    folder = shop.target
    machine.run("unlink", "shop", "--yes")
    renamed = folder.rename(folder.with_name("store"))
    machine.link("--project", shop.root)
    assert (shop.target, folder.exists()) == (renamed, False)


def test_into_takes_every_clone_along(machine, shop):
    clone = machine.project("clone", "https://github.com/ada/shop")
    machine.sync()
    assert "a new folder" in machine.link("--project", shop.root, "--into", "store")
    assert clone.target == shop.target == machine.vault / "AI/memory/store"


def test_after_unlink_all_linking_one_project_links_one(machine, shop):
    blog = machine.project("code/blog")
    write(blog.memory / "n.md", "n\n")
    machine.sync()
    machine.run("unlink", "--all", "--yes")
    machine.link("--project", blog.root)
    assert (shop.state, blog.state) == ("excluded", "linked")


def test_unlink_waits_while_the_notes_deletion_is_held(machine, shop):
    shutil.rmtree(shop.target)
    assert "--restore" in machine.run("unlink", "shop", "--yes", status=1)
