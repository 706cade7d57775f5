"""The multiple case library: a fixed sub-library for each class."""

from collections.abc import Hashable, Mapping
from typing import Any

from dacl._core.encoding.column import Column
from dacl._core.mcl.by_class import ByValue
from dacl.attributes import Attribute
from dacl.checks import suggestion
from dacl.libraries.meta_cases import GroupedLibrary
from dacl.libraries.stored import State
from dacl.tables.columns import Values
from dacl.tables.inference import Plan, columns_for


class MCL(GroupedLibrary, ByValue):
    """A sub-library for each class of the target, or for each value of the column `group_by`.

    It takes the arguments of `CaseLibrary` and gives the same answers, unless a query asks to
    `probe` only the nearest sub-libraries. A meta-case's id is the value that its cases share.
    """

    def __init__(self, table: Any = None, *, group_by: Hashable | None = None, **options: Any):
        self._check_new()
        self._group_by = options.get("target") if group_by is None else group_by
        self._by_class = group_by is None
        if self._group_by is None:
            raise ValueError(
                "an MCL needs a target with classes, or group_by= naming the column that groups "
                "the cases; a DACL finds groups by itself"
            )
        # Classes overlap, so a query meets many trees, and tighter leaves then pay.
        options.setdefault("leaf_size", 80)
        super().__init__(table, **options)

    @property
    def group_by(self) -> Any:
        """The column whose values part the cases."""
        return self._group_by

    def _set_up(self, plan: Plan, columns: list[Column], *rest: Any) -> None:
        names = [column.name for column in columns]
        if self._group_by not in names and not plan.growing:
            hint = suggestion(self._group_by, names)
            raise ValueError(f"the table has no column {self._group_by!r} to group by; {hint}")
        if self._group_by not in names:
            columns = columns_for(plan, columns, {self._group_by: []}, {}, first=True)
        super()._set_up(plan, self._checked(columns), *rest)

    def _columns_for(
        self, values: Mapping[Hashable, Values], hints: Mapping[Hashable, Attribute]
    ) -> list[Column]:
        return self._checked(super()._columns_for(values, hints))

    def _checked(self, columns: list[Column]) -> list[Column]:
        column = next(column for column in columns if column.name == self._group_by)
        if self._by_class and column.holds == "number":
            raise ValueError(
                f"the target {column.name!r} is continuous, so it has no classes to make "
                'sub-libraries of; pass task="classification" if its numbers are classes, '
                "name a column with group_by=, or use a DACL, which finds groups by itself"
            )
        if column.holds == "tags":
            raise ValueError(f"column {column.name!r} holds sets, which cannot name a sub-library")
        return columns

    def _settings(self) -> State:
        return super()._settings() | {"group_by": None if self._by_class else self._group_by}

    def _restore_settings(self, settings: State) -> None:
        self._by_class = settings["group_by"] is None
        self._group_by = settings["target" if self._by_class else "group_by"]
        super()._restore_settings(settings)
