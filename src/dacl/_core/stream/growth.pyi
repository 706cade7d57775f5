from typing import Unpack

from dacl.options import IndexSettings

class Growth:
    """A sub-library that has just gained a case. It is valid only until the policy returns.

    Attributes:
        id: The id of its meta-case.
        size: How many cases it holds.
        arrivals: How many it has gained since its tree was built.
        disturbances: The sum, over those, of the share of their numbers that lay a standard
            deviation or more from the mean.
    """
    @property
    def id(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def arrivals(self) -> int: ...
    @property
    def disturbances(self) -> float: ...
    def work(self, **settings: Unpack[IndexSettings]) -> float:
        """Count the work of another index, in cases visited for each query.

        The latest cases stand for recent queries, and are asked of a sample of the others.

        Args:
            **settings: The `IndexSettings` that differ from the sub-library's present ones.
        """
