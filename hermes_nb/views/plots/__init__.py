"""The plots. Importing this imports matplotlib, so callers do that only when they draw."""

from hermes_nb.errors import LedgerError

try:
    from hermes_nb.views.plots.screen import SCREEN_DPI, ScreenFigure
except ImportError:
    raise LedgerError('Plots need matplotlib: pip install "hermes-nb[plot]"') from None

from hermes_nb.views.plots.across import plot_profiles, plot_ranks
from hermes_nb.views.plots.arms import plot_arms
from hermes_nb.views.plots.curves import plot_curves
from hermes_nb.views.plots.factors import plot_cost, plot_effects
from hermes_nb.views.plots.panels import remove_captions
from hermes_nb.views.plots.sweep import plot_sweep

__all__ = [
    "SCREEN_DPI",
    "ScreenFigure",
    "plot_arms",
    "plot_cost",
    "plot_curves",
    "plot_effects",
    "plot_profiles",
    "plot_ranks",
    "plot_sweep",
    "remove_captions",
]
