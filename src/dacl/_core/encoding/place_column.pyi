from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.column import Column

def directions(places: Collection[Any]) -> NDArray[np.float64]: ...

class PlaceColumn(Column): ...
