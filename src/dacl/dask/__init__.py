"""Past one machine: cases spread over a Dask cluster, or queries spread over one library."""

from dacl.dask.partitioned import PartitionedLibrary
from dacl.dask.scoring import predict, retrieve

__all__ = ["PartitionedLibrary", "predict", "retrieve"]
