"""File systems: atomic moves, walking, locks and cloud folders."""
