from collections.abc import Callable
from typing import Any, TypeVar, Unpack

from dacl._core.engine.predictor import Predictor
from dacl.options import IndexSettings

_Answer = TypeVar("_Answer")

def review_as_new(
    review: Callable[[Growth], _Answer], predictor: Predictor, group: int, meta_case_id: Any
) -> _Answer: ...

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
        """Build another index, and count its work in cases measured for each query.

        Some of the latest cases are held out, and stand for recent queries. Those of other
        sub-libraries count too, for the work that they would do in this one.

        Args:
            **settings: The `IndexSettings` that differ from the sub-library's present ones.
        """
