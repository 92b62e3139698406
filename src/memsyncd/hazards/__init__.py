"""Finds what must not be committed as it stands, and settles it on request."""
