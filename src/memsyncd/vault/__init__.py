"""The vault and its notes."""
