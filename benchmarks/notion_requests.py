"""Requests per scan of a workspace of plain pages, against the tests' stand-in for Notion."""

import argparse
import json
import os
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from scratch import memsyncd, scratch_home

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.notion_server import NotionServer

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1000)
    pages = parser.parse_args().pages
    with scratch_home(), NotionServer() as notion:
        os.environ.update(MEMSYNCD_NOTION_URL=notion.url, NOTION_TOKEN=notion.token)
        for number in range(pages):
            edited = datetime.now(UTC) - timedelta(hours=number + 1)
            notion.add_page(f"Page {number}", f"About thing {number}.\n\n- a\n- b", edited=edited)
        memsyncd("link", "--yes", "--no-service")
        for label, command in (
            ("first scan", "sync --all"),
            ("nothing changed, all queued", "sync"),
            ("confirming all", "confirm --all"),
            ("nothing changed, all imported", "sync"),
        ):
            notion.requests.clear()
            started = time.monotonic()
            memsyncd("notion", *command.split())
            print(f"{label}: {len(notion.requests)} requests, {time.monotonic() - started:.1f} s")
        assert json.loads(memsyncd("notion", "queue", "--json")) == []
