"""Score hermes_nb on public research repositories. docs/benchmark.md has the method."""
