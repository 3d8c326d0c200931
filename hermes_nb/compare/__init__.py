"""Rankings, verdicts and caveats: pure, with no files or SQL."""
