"""What `fit` is told of each row besides its features: its solution, its weight and its group."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl.checks import checked_weight, suggestion


class Rows(NamedTuple):
    """Each field that is not None becomes a column of the library, under the field's name."""

    target: Any = None
    sample_weight: NDArray[np.float64] | None = None
    groups: Any = None

    def given(self) -> dict[str, Any]:
        return {field: values for field, values in self._asdict().items() if values is not None}

    def columns(self, size: int, names: Mapping[str, Hashable]) -> dict[Hashable, Any]:
        """The fields under the library's names for them, once they are known to fit X."""
        given = self.given()
        for field, values in given.items():
            if len(values) != size:
                name = "y" if field == "target" else field
                raise ValueError(f"X has {size} rows, but {name} has {len(values)}")
        if self.sample_weight is not None:
            # A library refuses a weight of 0, so such a row is stored with none and then removed.
            given["sample_weight"] = np.where(self.sample_weight > 0, self.sample_weight, np.nan)
        return {names[field]: values for field, values in given.items()}

    def weightless(self) -> NDArray[np.intp]:
        return np.flatnonzero([] if self.sample_weight is None else self.sample_weight == 0)


def checked_weights(given: ArrayLike | None, size: int) -> NDArray[np.float64] | None:
    if given is None:
        return None
    weights = np.asarray(given, np.float64)
    if weights.shape not in ((), (size,)):
        raise ValueError(f"y has {size} rows, but sample_weight has the shape {weights.shape}")
    weights = np.broadcast_to(weights, size)
    for row in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[row]} in row {row}"
        )
    return weights


def checked_groups(given: ArrayLike | None) -> list[Any] | None:
    if given is None:
        return None
    groups = np.asarray(given, object)
    if groups.ndim != 1:
        raise ValueError(f"groups must have one label for each row, not the shape {groups.shape}")
    return list(groups)


def weights_by_class(
    class_weight: Mapping[Any, float], labels: NDArray[Any]
) -> NDArray[np.float64]:
    """A class that is not named has a weight of 1."""
    by_class = {name: checked_weight(weight, name) for name, weight in class_weight.items()}
    return np.array([by_class.get(label, 1.0) for label in labels.tolist()])


def check_classes(class_weight: Mapping[Any, float], classes: list[Any]) -> None:
    """A fold may lack a class, so an unknown one is a slip only if another has no weight."""
    unknown = [name for name in class_weight if name not in classes]
    if unknown and any(name not in class_weight for name in classes):
        advice = suggestion(unknown[0], classes)
        raise ValueError(f"class_weight names the unknown class {unknown[0]!r}; {advice}")
