"""Keeps a vault in order: layouts, logs, indexes, daily notes, manifests, the board, the audit."""
