"""A library that organises itself and learns from a stream."""

from dacl.stream.evaluation import Checkpoint, StreamEvaluation
from dacl.stream.library import DACL, Event, PredictionRule

__all__ = ["DACL", "Checkpoint", "Event", "PredictionRule", "StreamEvaluation"]
