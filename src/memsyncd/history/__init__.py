"""The vault's versions, in git."""
