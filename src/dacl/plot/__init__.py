"""Pictures of matches, predictions, libraries, streams and trees. Each takes an `ax`.

`python -m bench.studies.pictures` draws those of the manual.
"""

from dacl.extras import require

require("matplotlib", "plot")

from dacl.plot.grid import adjustments  # noqa: E402
from dacl.plot.history import stream  # noqa: E402
from dacl.plot.leaves import tree  # noqa: E402
from dacl.plot.maps import case_map  # noqa: E402
from dacl.plot.reasons import matches  # noqa: E402
from dacl.plot.spells import timeline  # noqa: E402

__all__ = ["adjustments", "case_map", "matches", "stream", "timeline", "tree"]
