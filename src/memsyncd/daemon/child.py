"""Heavy work runs as a child `memsyncd` command, so the daemon stays small and never waits."""

import subprocess
import sys
import threading
from collections.abc import Callable

import structlog

PATIENCE_SECONDS = 3600


class Child:
    """At most one command at a time."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._is_running = self.succeeded = False

    @property
    def is_running(self) -> bool:
        return self._is_running

    def start(self, *args: str, then: Callable[[], None] = lambda: None) -> None:
        def work() -> None:
            try:
                self.succeeded, _ = self.run(*args)
            finally:
                self._is_running = False
            then()

        self._is_running = True
        threading.Thread(target=work, name=args[0], daemon=True).start()

    def run(self, *args: str) -> tuple[bool, str]:
        """Whether it succeeded, with its output or else its complaint."""
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "memsyncd", *args],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        try:
            output, complaint = process.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            output, complaint = process.communicate()
        if process.returncode:
            structlog.get_logger().warning(
                "child_failed", command=args[:2], reason=complaint[-2000:]
            )
            return False, complaint.strip().removeprefix("Error: ")
        return True, output

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
