"""Keeping the secrets in a user's files out of all that is cached, stored or shown."""

from hermes_nb.masking.keys import MASK, is_secret
from hermes_nb.masking.paths import real_path, shown_path
from hermes_nb.masking.run_fields import (
    masked_cell,
    masked_reading,
    masked_remark,
    masked_runs,
    masked_unit,
    shown_settings,
)
from hermes_nb.masking.texts import masked_text, may_hold_secret

__all__ = [
    "MASK",
    "is_secret",
    "masked_cell",
    "masked_reading",
    "masked_remark",
    "masked_runs",
    "masked_text",
    "masked_unit",
    "may_hold_secret",
    "real_path",
    "shown_path",
    "shown_settings",
]
