"""What a DACL reports about its stream."""

from dacl.stream.evaluation import Checkpoint, StreamEvaluation
from dacl.stream.reports import Event, PredictionRule

__all__ = ["Checkpoint", "Event", "PredictionRule", "StreamEvaluation"]
