"""Tables that were set for people to read: in Markdown, HTML, LaTeX and notebooks."""
