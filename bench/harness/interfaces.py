"""The forms in which a table may be given: from a pandas frame to each, and back."""

import pandas as pd
import polars as pl
import pyarrow as pa

FROM_PANDAS = {
    "array": pd.DataFrame.to_numpy,
    "dicts": lambda frame: pa.table(frame).to_pylist(),
    "columns": lambda frame: {name: column.to_numpy() for name, column in frame.items()},
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": pa.table,
}


def to_pandas(table):
    if isinstance(table, pl.DataFrame | pa.Table):
        return table.to_pandas()
    return pd.DataFrame(table).infer_objects()
