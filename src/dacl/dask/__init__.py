"""Past one machine: cases spread over a Dask cluster, or queries spread over one library."""

from dacl.dask.partitioned import PartitionedLibrary
from dacl.dask.scoring import predict, predict_interval, retrieve

__all__ = ["PartitionedLibrary", "predict", "predict_interval", "retrieve"]
