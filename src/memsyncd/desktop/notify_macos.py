"""Notifications on macOS. Text travels as arguments, never as part of a script."""

import re
import shutil
import subprocess
import time
from collections.abc import Iterator

from memsyncd.desktop.notify import NoDesktop, Notification

WAIT_SECONDS = 8 * 3600
_TIMED_OUT = 6  # terminal-notifier's exit status.
_BANNER = "display notification (item 1 of a) with title (item 2 of a)"
_DIALOG = (
    "display dialog (item 1 of a) with title (item 2 of a) "
    f'buttons ({{"Later"}} & (items 3 thru -1 of a)) giving up after {WAIT_SECONDS}'
)
# A dialog has room for three buttons, and one is Later.
_LIST = (
    "choose from list (items 3 thru -1 of a) with prompt (item 1 of a) "
    'with title (item 2 of a) cancel button name "Later"'
)


def show(notification: Notification) -> str | None:
    failure = ""
    for command, withdraw in _commands(notification):
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        ) as process:
            reply = _wait(process, notification)
        if reply is None:
            if withdraw:
                _output(*withdraw)
            return None
        answer, failure = reply
        if process.returncode in (0, _TIMED_OUT) or "-128" in failure:  # -128 is Cancel.
            notification.on_shown()
            return re.sub(r"^button returned:|, gave up:\w+$", "", answer.strip())
    raise NoDesktop(failure.strip())


def _wait(process: subprocess.Popen[str], notification: Notification) -> tuple[str, str] | None:
    deadline = time.monotonic() + WAIT_SECONDS + 10
    while not notification.withdrawn.is_set() and time.monotonic() < deadline:
        try:
            return process.communicate(timeout=1)
        except subprocess.TimeoutExpired:
            notification.on_shown()  # A program that cannot show it fails at once.
    process.terminate()
    return None


def _commands(notification: Notification) -> Iterator[tuple[list[str], list[str]]]:
    """Each way to show it, best first, with the command that takes it down again."""
    title, body, buttons = notification.title, notification.body, notification.buttons
    group, wait = f"memsyncd-{notification.id}", str(WAIT_SECONDS)
    if _major_version("terminal-notifier", "-version") >= 3:  # Version 2 has no buttons.
        # It reads a value that starts with one of these as a property list or an option.
        title, body = (re.sub(r'^(?=[\[({"<-])', r"\\", text) for text in (title, body))
        asking = ["-action", ",".join(buttons), "-timeout", wait] if buttons else []
        command = ["terminal-notifier", "-title", title, "-message", body, "-group", group]
        yield [*command, *asking], ["terminal-notifier", "-remove", group]
    title, body = notification.title, notification.body
    if buttons and shutil.which("alerter"):
        dash = "--" if "--message" in _output("alerter", "--help") else "-"
        options = {"title": title, "message": body, "actions": ",".join(buttons), "group": group}
        words = [
            word
            for name, value in (*options.items(), ("timeout", wait))
            for word in (dash + name, re.sub("^-", " -", value))
        ]
        yield ["alerter", *words], ["alerter", dash + "remove", group]
    script = _BANNER if not buttons else _DIALOG if len(buttons) <= 2 else _LIST
    lines = ["-e", "on run a", "-e", script, "-e", "end run"]
    yield ["osascript", *lines, "--", body, title, *buttons], []


def _major_version(*command: str) -> int:
    number = re.search(r"(\d+)\.\d", _output(*command)) if shutil.which(command[0]) else None
    return int(number[1]) if number else 0


def _output(*command: str) -> str:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except subprocess.TimeoutExpired:
        return ""
    return (done.stdout + done.stderr).decode(errors="replace")
