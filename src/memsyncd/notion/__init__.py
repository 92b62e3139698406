"""Notion pages, read and turned into vault notes."""
