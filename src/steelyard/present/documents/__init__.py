"""A run, a comparison or a diagnosis as one outline, which is written as Markdown, HTML or PDF."""
