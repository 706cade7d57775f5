"""`CaseImputer` as scikit-learn expects a transformer to be."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from dacl.sklearn import CaseImputer

PETS = pd.DataFrame(
    {"kg": [4, 5, np.nan, 30, 32, 31], "kind": ["cat", "cat", "cat", "dog", "dog", None]},
    index=list("abcdef"),
)


@estimator_checks.parametrize_with_checks([CaseImputer()])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_its_checks_of_names_and_frames(check):
    getattr(estimator_checks, check)("CaseImputer", CaseImputer())


def test_a_frame_of_mixed_types_keeps_its_index_and_the_fitted_order():
    imputer = CaseImputer().fit(PETS)
    result = imputer.transform(PETS[["kind", "kg"]])
    assert list(result) == imputer.get_feature_names_out().tolist() == ["kg", "kind"]
    assert result.index.equals(PETS.index)
    assert result.loc["f", "kind"] == "dog"
    assert result.loc["c", "kg"] < 15
    assert imputer.transform([{"kg": 33}]).tolist() == [[33, "dog"]]
    frame = imputer.set_output(transform="polars").transform(
        pl.DataFrame({"kg": [33], "kind": [None]})
    )
    assert frame.rows() == [(33, "dog")]


def test_it_feeds_a_model_that_takes_no_blanks():
    x = np.arange(60.0)
    table = np.column_stack([x, 2 * x])
    table[::6, 0] = table[3::6, 1] = np.nan
    assert make_pipeline(CaseImputer(), LinearRegression()).fit(table, x).score(table, x) > 0.99
