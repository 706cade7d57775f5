"""Tables from files, with each column read for what it means.

`table` picks a format. `delimited`, `workbook`, `json_records` and `parquet` cut a file into
columns, `layout` finds the header, and `cells` applies the rules of `numbers`, `dates` and
`vectors`.
"""

from dacl.reading.columns import Column
from dacl.reading.table import TableWarning, parse_value, read_table

__all__ = ["Column", "TableWarning", "parse_value", "read_table"]
