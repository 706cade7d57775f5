"""Telling when something that was learned from a library's cases must be learned again."""

from dacl._core.engine.case_base import CaseBase


class Lease:
    """It holds until the columns or their measures change, or until enough of the cases do.

    Args:
        engine: The cases, whose lock the caller holds.
        share: The share of them that may come, go or be revised meanwhile.
    """

    def __init__(self, engine: CaseBase, share: float) -> None:
        self.schema, self.attributes = engine.schema, dict(engine.schema.attributes)
        self.lasts_to = engine.edits + int(share * len(engine))

    def holds(self, engine: CaseBase) -> bool:
        return (
            engine.schema is self.schema
            and engine.edits <= self.lasts_to
            and engine.schema.attributes == self.attributes
        )
