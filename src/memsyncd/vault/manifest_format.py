"""A manifest's bytes: an item a line, so that a tick is one line of a diff."""

import json
from typing import Any


def dump(manifest: dict[str, Any]) -> bytes:
    rows = ",\n".join("    " + json.dumps(item, ensure_ascii=False) for item in manifest["items"])
    rest = "".join(
        f"  {json.dumps(k)}: {json.dumps(v)},\n" for k, v in manifest.items() if k != "items"
    )
    return f'{{\n{rest}  "items": [\n{rows}\n  ]\n}}\n'.encode(errors="replace")
