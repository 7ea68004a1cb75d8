"""PDF, Office and EPUB files as Markdown."""
