"""What is recorded or declared about a run's data, and whether the arms agree on it."""
