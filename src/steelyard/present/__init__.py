"""Results for people: sentences, the terminal, Markdown and exported files."""
