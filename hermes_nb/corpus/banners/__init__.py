"""The guard's findings in words: one module for each state."""
