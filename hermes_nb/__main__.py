"""`python -m hermes_nb` is the `hermes-nb` program."""

from hermes_nb.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
