"""The "drift" event."""

import pickle

import numpy as np
import pandas as pd
import pytest

import dacl


def table_of(size, task, changes=(), seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((size, 3)), columns=list("abc"))
    frame["kind"] = rng.choice(list("pqrs"), size)
    has_changed = np.searchsorted(changes, np.arange(size), side="right") % 2 == 1
    # Some parts of the table are far noisier than others, which a sort then leads through.
    noise = np.where(frame.kind == "q", 1.0, 0.05) * (0.1 + frame.c) * rng.normal(size=size)
    level = frame.a + frame.b + noise
    if task == "classes":
        return frame.assign(y=np.where((level > 1) ^ has_changed, "high", "low"))
    return frame.assign(y=level + 1.5 * has_changed)


class Alarms(list):
    def __call__(self, event):
        if event.kind == "drift":
            self.append(event.arrivals)


def alarms(table, **options):
    found = Alarms()
    dacl.DACL(table, target="y", on_event=found, **options)
    return found


@pytest.mark.parametrize("task", ["classes", "numbers"])
@pytest.mark.parametrize("options", [{}, {"drift": False, "max_libraries": 4, "max_cases": 500}])
def test_each_change_is_one_event_soon_after(task, options):
    changes = np.array([1000, 1700, 2200])
    found = alarms(table_of(3000, task, changes), **options)
    assert len(found) == 3
    assert all(0 < delay <= 50 for delay in found - changes)


@pytest.mark.parametrize("task", ["classes", "numbers"])
@pytest.mark.parametrize("keys", [[], ["y"], ["a"], ["c"], ["kind"], ["kind", "c"], ["kind", "y"]])
def test_a_steady_table_is_no_drift_in_any_order(task, keys):
    table = table_of(4000, task)
    assert alarms(table.sort_values(keys)) == alarms(table.sort_values(keys, ascending=False)) == []


@pytest.mark.parametrize("before", [np.nan, 0.0])
def test_a_column_that_has_just_begun_does_not_hide_a_change(before):
    table = table_of(3000, "classes", [2300])
    sensor = np.where(table.index < 2200, before, np.random.default_rng(1).random(3000))
    (found,) = alarms(table.assign(sensor=sensor))
    assert 2300 < found <= 2350


def test_rare_classes_and_wild_numbers_are_no_drift():
    rng = np.random.default_rng(0)
    for _ in range(10):
        x = rng.random(600)
        assert alarms({"x": x, "y": rng.random(600) < 0.05 * x}) == []
        assert alarms({"x": x, "y": np.exp(x + 2 * rng.normal(size=600))}) == []


@pytest.mark.parametrize(
    "clock",
    [
        np.arange(3000),
        np.datetime64("2024-01-01T00:00") + np.random.default_rng(0).integers(1, 9, 3000).cumsum(),
        np.arange(3000) // 50 % 24,
    ],
    ids=["count", "date", "hour"],
)
def test_a_clock_does_not_hide_a_change(clock):
    (found,) = alarms(table_of(3000, "classes", [2300]).assign(clock=clock))
    assert 2300 < found <= 2350


def test_late_solutions_and_declined_cases_count():
    table, found = table_of(1500, "classes", [1000]), Alarms()
    dacl.DACL(target="y", on_event=found).test_then_train(table, delay=20)
    assert [1020 < each <= 1070 for each in found] == [True]
    kept = alarms(table, retention=dacl.policies.Relevant(0.03))
    assert [1000 < each <= 1050 for each in kept] == [True]


def test_the_event_names_a_meta_case_and_listening_changes_no_answer():
    table, events = table_of(1200, "numbers", [1000]), []
    heard, unheard = (dacl.DACL(table, target="y", on_event=on) for on in (events.append, None))
    (event,) = [event for event in events if event.kind == "drift"]
    assert event.meta_case in heard.sizes
    assert heard.predict_many(table).tolist() == unheard.predict_many(table).tolist()


def test_a_saved_stream_notices_a_change_at_the_same_case(tmp_path):
    table = table_of(1100, "classes", [1000])
    stream = dacl.DACL(table[:1004], target="y", on_event=Alarms())
    stream.save(tmp_path / "stream.dacl")
    copies = (
        pickle.loads(pickle.dumps(stream)),
        dacl.load(tmp_path / "stream.dacl", on_event=Alarms()),
    )
    for each in (stream, *copies):
        each.retain_many(table[1004:])
        assert each.on_event == alarms(table) != []
