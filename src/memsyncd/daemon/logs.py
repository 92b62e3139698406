"""The daemon's log: one JSON object a line, rotated by size."""

import logging
import os
import sys
from logging.handlers import RotatingFileHandler

import structlog

from memsyncd import places
from memsyncd.vault import credentials

MAX_BYTES, BACKUPS = 1_000_000, 3


def configure() -> None:
    places.private(places.state_dir())
    file = RotatingFileHandler(
        places.log_file(), maxBytes=MAX_BYTES, backupCount=BACKUPS, encoding="utf-8", delay=True
    )
    handlers: list[logging.Handler] = [file]
    if sys.stderr.isatty() or "JOURNAL_STREAM" in os.environ:
        handlers.append(logging.StreamHandler())
    render = structlog.processors.JSONRenderer()
    formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.format_exc_info,
            lambda logger, name, event: credentials.mask_text(str(render(logger, name, event))),
        ]
    )
    for handler in handlers:
        handler.setFormatter(formatter)
    logging.raiseExceptions = False  # A full disk must not turn each log line into a traceback.
    logging.basicConfig(handlers=handlers, level=logging.WARNING, force=True)
    logging.getLogger("memsyncd").setLevel(logging.INFO)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("memsyncd"),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
