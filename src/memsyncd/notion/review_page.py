"""The previews as one web page, for people who answer from a notification."""

import html
from collections.abc import Iterable

import pyromark

from memsyncd.notion.ledger import Preview
from memsyncd.vault import header

# The policy lets nothing run and nothing load, so that opening it tells no server anything.
_HEAD = """<!doctype html><meta charset="utf-8"><title>Notion pages that wait</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 46em; margin: 2em auto; padding: 0 1em }
article { border-top: 2px solid #8886; margin-top: 2.5em }
.about { color: #888 } .warning { color: #c60 } .note h1 { font-size: 1.3em }
pre { background: #8882; padding: .7em; white-space: pre-wrap }
blockquote { border-left: 3px solid #8886; margin-left: 0; padding-left: 1em }
table { border-collapse: collapse } td, th { border: 1px solid #8886; padding: .2em .6em }
</style>
<h1>Notion pages that wait</h1>
<p>Nothing is in your vault yet. A notification offers to import these.
To choose among them, run <code>memsyncd notion review</code>.</p>
"""
_SYNTAX = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_STRIKETHROUGH
)


def render(previews: Iterable[tuple[Preview, bytes, str]]) -> str:
    """Each preview comes with its note and its diff, both with credentials masked."""
    parts = [_HEAD]
    for preview, note, diff in previews:
        body = header.body(note)
        about = f"{preview.action}: {preview.path} · {preview.reason}"
        parts += [
            f"<article><h2>{html.escape(preview.title)}</h2>",
            f'<p class="about">{html.escape(about)}</p>',
            *(f'<p class="warning">{html.escape(each)}</p>' for each in preview.warnings),
            f"<pre>{html.escape(diff or note.removesuffix(body).decode(errors='replace'))}</pre>",
            f'<div class="note">{pyromark.html(body.decode(errors="replace"), options=_SYNTAX)}',
            "</div></article>",
        ]
    return "\n".join(parts)
