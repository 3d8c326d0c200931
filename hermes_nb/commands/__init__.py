"""The one command table, which serves the magics, the `hermes-nb` program, help and completion."""
