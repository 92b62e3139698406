import pytest
from support.machine import write


def test_set_keeps_comments_and_get_reads_it_back(machine):
    write(machine.config, "\ufeff# mine\r\n[history]\r\nquiet_seconds = 5 # short\r\n")
    machine.run("config", "set", "history.quiet_seconds", "7.5")
    machine.run("config", "set", "links.exclude", "~/work")
    assert machine.run("config", "get", "history.quiet_seconds") == "7.5\n"
    assert machine.json("config")["links.exclude"] == ["~/work"]
    assert "# mine" in machine.config.read_text()
    assert "# short" in machine.config.read_text()


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("history.quiet", "5", "history.quiet_seconds"),
        ("history.quiet_seconds", "soon", "a number above 0"),
        ("history.quiet_seconds", "-1", "a number above 0"),
        ("history.quiet_seconds", "nan", "a number above 0"),
        ("history.sign", "maybe", "true or false"),
        ("links.exclude", "[unquoted]", "a list"),
        ("folders.memory", "../out", "inside the vault"),
        ("vault.path", "/elsewhere", "memsyncd link --vault"),
    ],
)
def test_a_bad_setting_is_refused_by_name(machine, key, value, words):
    assert words in machine.run("config", "set", key, value, status=1)
    assert not machine.config.exists()


@pytest.mark.parametrize("text", [b"[links", b"links = 3", b"\xff\xfe[\0", b"[vault]\npath = 1"])
def test_a_broken_file_is_named_by_every_command(machine, text):
    write(machine.config, text)
    for command in (["config"], ["sync"], ["link", "--yes"], ["doctor"], ["log"]):
        assert "config.toml" in machine.run(*command, status=1)
    assert machine.json("status")["hazards"][0]["kind"] == "config"


def test_xdg_is_honoured_and_our_folders_are_private(machine, monkeypatch):
    for name in ("CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(machine.base / name))
    machine.link()
    for name in ("CONFIG", "DATA", "STATE"):
        assert (machine.base / name / "memsyncd").stat().st_mode & 0o777 == 0o700
    assert {path.name for path in machine.home.iterdir()} == {"ClaudeVault", ".claude"}


def test_before_link_commands_say_what_to_do(machine):
    assert machine.json("status")["vault"] is None
    for command in (["sync"], ["hazards"], ["log"], ["restore", "a"], ["unlink", "--all"]):
        assert "memsyncd link" in machine.run(*command, status=1)
