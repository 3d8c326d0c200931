"""From a folder to rows: find the projects, walk each once, read what changed, write at the end."""
