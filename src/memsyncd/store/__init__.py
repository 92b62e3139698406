"""The one way to write a note, and the bytes that each write displaces."""
