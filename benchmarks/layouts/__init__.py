"""One made-up experiment, saved in many layouts. docs/benchmark.md has the method."""
