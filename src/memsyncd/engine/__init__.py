"""Whole operations, shared by the command line and the daemon."""
