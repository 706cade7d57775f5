"""Case libraries as scikit-learn estimators, which take raw frames of mixed types."""

from dacl.extras import require

require("sklearn", "sklearn")

from dacl.sklearn.estimators import (  # noqa: E402
    CaseClassifier,
    CaseRegressor,
    NeighborsTransformer,
)
from dacl.sklearn.imputer import CaseImputer  # noqa: E402

__all__ = ["CaseClassifier", "CaseImputer", "CaseRegressor", "NeighborsTransformer"]
