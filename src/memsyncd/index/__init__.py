"""The search index: a cache of the vault's notes and links that can always be rebuilt."""
