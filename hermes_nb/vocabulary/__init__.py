"""What the name of a number says about it."""
