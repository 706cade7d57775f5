"""Case libraries as scikit-learn estimators, which take raw frames of mixed types.

Where they differ from scikit-learn's own neighbours:

- Each column is scaled by its range, and distances are from 0 to 1. For raw coordinates, as in a
  `BallTree`, use `dacl.KDTree`.
- For `metric="cosine"`, give one column of vectors, whose distances are half as large. For
  "haversine", give a `dacl.Location` in degrees.
- A frame's columns are matched by name, and an array's by position.
- A tie goes to the nearer cases, so there `predict` can differ from the argmax of `predict_proba`.
- With fewer cases than `n_neighbors`, all of them are used.
- Two copies of a row would take two of the k places, and so differ from a `sample_weight` of 2.
  That is why `check_sample_weight_equivalence_on_dense_data` cannot hold.
- Weights and groups are columns of `library_`, and the first `partial_fit` that brings either tunes
  again. A search such as `GridSearchCV` passes `groups` on only under metadata routing.
"""

from dacl.extras import require

require("sklearn", "sklearn")

from dacl.sklearn.estimators import (  # noqa: E402
    CaseClassifier,
    CaseRegressor,
    NeighborsTransformer,
)
from dacl.sklearn.imputer import CaseImputer  # noqa: E402

__all__ = ["CaseClassifier", "CaseImputer", "CaseRegressor", "NeighborsTransformer"]
