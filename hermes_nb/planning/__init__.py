"""What to run next, from a comparison. It touches no file, and runs nothing."""

from hermes_nb.planning.needs import Need, Plan, plan

__all__ = ["Need", "Plan", "plan"]
