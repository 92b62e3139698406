"""How much of MEMORY.md the client loads. The hooks load this, so it imports nothing."""

CLIENT_LINES, CLIENT_CHARACTERS = 200, 25_000


def loaded_part(index: str) -> str:
    loaded = "\n".join(index.strip().split("\n")[:CLIENT_LINES])
    is_too_long = len(loaded) > CLIENT_CHARACTERS
    return loaded[:CLIENT_CHARACTERS].rpartition("\n")[0] if is_too_long else loaded
