import json
import os
import subprocess
from pathlib import Path


class Desktop:
    """A private display, session bus and dunst."""

    def __init__(self, machine):
        script = Path(__file__).parent / "with-desktop"
        report = 'echo "$DBUS_SESSION_BUS_ADDRESS"; echo "$PATH"; exec sleep 600'
        process = machine.spawn([script, "sh", "-c", report], stdout=subprocess.PIPE, text=True)
        bus, self._path = (process.stdout.readline().strip() for _ in range(2))
        self.bus = {"DBUS_SESSION_BUS_ADDRESS": bus}

    def run(self, *command):
        env = os.environ | self.bus | {"PATH": self._path, "PRESS_WAIT": "30"}
        return subprocess.check_output(command, env=env, text=True)

    def press(self, label):
        self.run("press-notification", label)

    def showing(self):
        return int(self.run("dunstctl", "count", "displayed"))

    def close_and_read(self):
        self.run("dunstctl", "close-all")
        return [
            each["body"]["data"] for each in json.loads(self.run("dunstctl", "history"))["data"][0]
        ]
