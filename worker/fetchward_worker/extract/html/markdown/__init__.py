"""Writes a tree as Markdown or plain text."""
