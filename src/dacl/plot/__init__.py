"""Pictures of matches, libraries, streams and trees. Each draws on `ax`, or on a new figure."""

from dacl.extras import require

require("matplotlib", "plot")

from dacl.plot.history import stream  # noqa: E402
from dacl.plot.leaves import tree  # noqa: E402
from dacl.plot.maps import case_map  # noqa: E402
from dacl.plot.reasons import matches  # noqa: E402
from dacl.plot.spells import timeline  # noqa: E402

__all__ = ["case_map", "matches", "stream", "timeline", "tree"]
