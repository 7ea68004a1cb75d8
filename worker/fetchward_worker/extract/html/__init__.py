"""An HTML page as Markdown: clean, locate, write."""
