"""Corpus identity, measuring and detection."""

from hermes_nb.corpus.catalog import check_manifest
from hermes_nb.corpus.detection.drivers import link_drivers

__all__ = ["check_manifest", "link_drivers"]
