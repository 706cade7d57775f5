"""Built-in policies are ordinary objects: their fields are their constants, and they subclass."""

from dataclasses import replace

import numpy as np
import pytest

import dacl
from dacl import policies as p


def cases(count=1_500):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(count, 2)) + 6 * rng.integers(3, size=(count, 1))
    flipped = np.arange(count) > count // 2
    labels = np.where((points[:, 0] > 6) != flipped, "high", "low")
    return {"a": points[:, 0], "b": points[:, 1], "y": labels}


def outcome(**policies):
    events = []
    library = dacl.DACL(
        target="y", max_cases=900, max_libraries=5, on_event=events.append, **policies
    )
    score = library.test_then_train(cases()).score
    return score, events, library.meta_cases, library.prediction_rule


BUILT_IN = [
    ("routing", p.Adaptive, "route"),
    ("retention", p.All, "keep"),
    ("forgetting", p.Oldest, "worth"),
    ("upkeep", p.Balance, "review"),
    ("upkeep", p.Incremental, "review"),
    ("drift", p.Drift, "prefers"),
]


@pytest.mark.parametrize(("kind", "policy", "method"), BUILT_IN)
def test_a_subclass_behaves_as_its_policy_does(kind, policy, method):
    calls = []

    def counted(self, *arguments):
        calls.append(arguments)
        return getattr(policy, method)(self, *arguments)

    expected = outcome(**{kind: policy()})
    assert outcome(**{kind: type("Same", (policy,), {})()}) == expected
    assert outcome(**{kind: type("Counted", (policy,), {method: counted})()}) == expected
    assert calls


def test_the_fields_of_adaptive_take_effect():
    def error(routing):
        library = dacl.DACL(cases(), target="y", max_libraries=6, routing=routing)
        return sum(each.total_distance for each in library.meta_cases)

    assert error(p.Adaptive()) < error(p.Adaptive(split_gain=0, most_revisits=0))


def test_the_fields_of_drift_take_effect():
    assert outcome()[3].recency > 0
    rule = outcome(drift=p.Drift(ks=(2, 3), recencies=(0,)))[3]
    assert (rule.k in (2, 3), rule.recency) == (True, 0)
    assert outcome(drift=p.Drift(warm_up=10**6)) == outcome(drift=False)


def test_a_drift_policy_is_saved_with_its_fields(tmp_path):
    policy = replace(p.Drift(), ks=(1, 9), stride=4)
    library = dacl.DACL(target="y", drift=policy)
    library.test_then_train(cases(400))
    library.save(tmp_path / "file")
    loaded = dacl.load(tmp_path / "file")
    assert (loaded.drift, loaded.prediction_rule) == (policy, library.prediction_rule)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"ks": (5, 1)}, "ks must rise"),
        ({"ks": (49,)}, "at most 48"),
        ({"recencies": (0.1, 1)}, "must be 0"),
        ({"decay": 2}, "from 0 to 1"),
        ({"stride": 0}, "at least 1"),
    ],
)
def test_bad_constants_of_drift(fields, message):
    with pytest.raises(ValueError, match=message):
        p.Drift(**fields)


@pytest.mark.parametrize("given", ["off", p.Oldest()])
def test_what_is_no_drift_policy_is_not_taken_for_the_default(given):
    with pytest.raises(TypeError, match="drift must be True, False or"):
        dacl.DACL(target="y", drift=given)
