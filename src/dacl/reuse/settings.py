"""All that a library has been told or has learned of reuse, and how the core is given it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from dacl._core.engine.adaptation import Adaptation, Rules
from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.effects import LearnedEffects
from dacl._core.engine.predictor import Predictor
from dacl.checks import choice
from dacl.reuse.effects import Effects
from dacl.reuse.fit import Fit
from dacl.reuse.rules import Rule, as_rule, compile_rules
from dacl.reuse.voting import NAMED, Voting, VotingName, as_voting

Adapting: TypeAlias = Mapping[Any, Rule] | Effects | Literal[False] | None
ClassWeight: TypeAlias = Literal["balanced"] | None
# Learned effects are reviewed this often while all the cases change, but not after fewer edits.
REVIEWS, FEWEST_EDITS = 32, 4


@dataclass
class Reuse:
    """What the user gave is fixed, and `tune` learns the rest. Only `review` changes one in place.

    Attributes:
        voting: The vote in force.
        voting_is_fixed: Whether the user gave it.
        adaptation: Rules by attribute, effects, False for none at all, or None for none yet.
        learned_at: If `tune` learned the effects, the arrival id of the first case that came after.
        class_weight: "balanced" or None.
    """

    voting: Voting = NAMED["kernel"]
    voting_is_fixed: bool = False
    adaptation: Adapting = None
    learned_at: int | None = None
    class_weight: ClassWeight = None

    @classmethod
    def of(
        cls, voting: Voting | VotingName | None, adaptation: Adapting, class_weight: ClassWeight
    ) -> Self:
        return cls().with_voting(voting).with_adaptation(adaptation).with_class_weight(class_weight)

    def with_voting(self, given: Voting | VotingName | None) -> Self:
        voting = as_voting("kernel" if given is None else given)
        return replace(self, voting=voting, voting_is_fixed=given is not None)

    def with_adaptation(self, given: Adapting) -> Self:
        if isinstance(given, Mapping):
            given = {name: as_rule(name, rule) for name, rule in given.items()}
        elif not (given is None or given is False or isinstance(given, Effects)):
            raise TypeError(
                f"adaptation must be a dict of rules by attribute, False or None, not {given!r}"
            )
        return replace(self, adaptation=given, learned_at=None)

    def with_class_weight(self, given: ClassWeight) -> Self:
        if given is not None:
            choice("class_weight", given, ["balanced"])
        return replace(self, class_weight=given)

    @property
    def may_learn_effects(self) -> bool:
        return self.adaptation is None or self.learned_at is not None

    @property
    def given_optimism(self) -> float:
        """Effects from another library may have been fitted to the very cases of this one."""
        if isinstance(self.adaptation, Effects) and self.learned_at is None:
            return self.adaptation.optimism
        return 0.0

    def install(self, predictor: Predictor, engine: CaseBase) -> None:
        """Set a predictor up, or raise and leave it as it was."""
        if engine.schema.target is None and (self.adaptation or self.class_weight):
            raise ValueError("adaptation= and class_weight= need a target; name one with target=")
        if self.class_weight and engine.schema.task == "regression":
            raise ValueError('class_weight= needs classes; pass task="classification" to vote')
        compiled: Adaptation | None = None
        if isinstance(self.adaptation, Effects):
            review = None if self.learned_at is None else self.review
            compiled = LearnedEffects(self.adaptation, self.learned_at, review)
        elif self.adaptation:
            compiled = Rules(partial(compile_rules, self.adaptation, engine.growing))
        predictor.set_reuse(self.voting, self.voting_is_fixed, compiled, bool(self.class_weight))

    def review(self, predictor: Predictor, engine: CaseBase) -> int:
        """Let learned effects follow the solutions, and give the count of edits to do so again at.

        The caller is ending a change to the cases.
        """
        assert isinstance(self.adaptation, Effects)
        fit = Fit(engine, self.adaptation, predictor.adaptation)
        # The change must stand even if a user's measure fails, or a number overflows.
        with suppress(Exception), np.errstate(all="ignore"):
            followed = fit.followed()
            if followed is not self.adaptation:
                self.adaptation = followed
                self.install(predictor, engine)
                engine.reconfigured()
        return engine.edits + max(FEWEST_EDITS, len(fit.solutions) // REVIEWS)

    def fit_to(self, engine: CaseBase) -> Fit:
        """The adaptation must be effects."""
        assert isinstance(self.adaptation, Effects)
        return Fit(engine, self.adaptation, self.predictor(engine, 1).adaptation)

    def predictor(self, engine: CaseBase, k: int) -> Predictor:
        """One that reuses in this way, for as long as the caller holds the lock."""
        predictor = Predictor(engine, k)
        self.install(predictor, engine)
        return predictor

    def categories(self) -> list[Any]:
        """The user's own values that the adaptation names, which a file must be able to hold."""
        if isinstance(self.adaptation, Effects):
            named = [(each.attribute, each.levels) for each in self.adaptation.effects]
            return [self.adaptation.classes, *named]
        rules = (self.adaptation or {}).items()
        return [(name, list(rule) if isinstance(rule, Mapping) else None) for name, rule in rules]

    def state(self) -> dict[str, Any]:
        """Rules go as pairs, so that a file asks for a user's function again as `adaptation`."""
        rules = self.adaptation
        return vars(self) | {
            "adaptation": list(rules.items()) if isinstance(rules, Mapping) else rules
        }

    @classmethod
    def from_state(cls, state: dict[str, Any] | None) -> Self:
        if state is None:
            # Format 1 has only this vote, and its k was tuned for it.
            return cls(NAMED["distance"])
        adaptation = state["adaptation"]
        given = dict(adaptation) if isinstance(adaptation, list) else adaptation
        checked = cls.of(state["voting"], given, state["class_weight"])
        learned_at = state["learned_at"] if isinstance(given, Effects) else None
        return replace(
            checked, voting_is_fixed=bool(state["voting_is_fixed"]), learned_at=learned_at
        )
