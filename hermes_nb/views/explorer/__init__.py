"""The widget behind `%runs explore`."""

from hermes_nb.views.explorer.widget import Explorer

__all__ = ["Explorer"]
