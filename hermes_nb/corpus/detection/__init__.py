"""What a script or notebook states about its data. It is parsed, and never imported or run."""

from hermes_nb.corpus.detection.clues import Clue
from hermes_nb.corpus.detection.modules import Sources, script_text
from hermes_nb.corpus.detection.tracing import Detection, detect

__all__ = ["Clue", "Detection", "Sources", "detect", "script_text"]
