"""Random operations on each class, through files, pickles and copies, against a plain dict."""

import copy
import pickle
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from subjects import SUBJECTS

import dacl
from dacl.storage import compaction, snapshots

NUMBERS = st.integers(0, 60)


class Machine(RuleBasedStateMachine):
    """`twin` is never saved, so whatever a save loses shows as a difference."""

    def __init__(self, subject):
        super().__init__()
        self.subject, self.library, self.twin = subject, subject.empty(), subject.empty()
        self.model, self.next_id, self.is_open = {}, 0, False
        self.folder, self.files = Path(tempfile.mkdtemp()), 0

    def teardown(self):
        self.library.close()
        shutil.rmtree(self.folder)

    def both(self, verb, *arguments):
        result = verb(self.library, *arguments)
        assert verb(self.twin, *arguments) == result
        return result

    def become(self, library, is_open=False):
        self.library.close()
        self.library, self.is_open = library, is_open

    def new_path(self):
        self.files += 1
        self.path = self.folder / str(self.files)
        return self.path

    @rule(number=NUMBERS)
    def add(self, number):
        self.model[self.next_id] = case = self.subject.case(number)
        assert self.both(self.subject.add, case) == self.next_id
        self.next_id += 1

    @rule(first=NUMBERS, count=st.integers(0, 40))
    def add_many(self, first, count):
        cases = [self.subject.case(first + i) for i in range(count)]
        ids = self.both(self.subject.add_many, cases)
        assert ids == list(range(self.next_id, self.next_id + count))
        self.model.update(zip(ids, cases, strict=True))
        self.next_id += count

    @precondition(lambda self: self.model and self.subject.revise)
    @rule(place=NUMBERS, number=NUMBERS)
    def revise(self, place, number):
        case_id, changes = list(self.model)[place % len(self.model)], self.subject.case(number)
        self.both(self.subject.revise, case_id, changes)
        self.model[case_id] = self.model[case_id] | changes

    @precondition(lambda self: self.model)
    @rule(place=NUMBERS, step=st.integers(1, 20))
    def remove(self, place, step):
        ids = list(self.model)[place % len(self.model) :: step]
        self.both(self.subject.remove, ids)
        for case_id in ids:
            del self.model[case_id]

    @rule()
    def fail(self):
        columns = getattr(self.library, "columns", None)
        with pytest.raises(ValueError, match="finite"):
            self.subject.add_bad(self.library)
        with pytest.raises(KeyError):
            self.subject.remove(self.library, [*list(self.model)[:1], self.next_id])
        assert getattr(self.library, "columns", None) == columns

    @rule(is_open=st.booleans())
    def save_and_load(self, is_open):
        self.library.save(self.new_path())
        self.become((dacl.open if is_open else dacl.load)(self.path), is_open)

    @precondition(lambda self: self.is_open)
    @rule()
    def reopen(self):
        self.library.close()
        self.become(dacl.open(self.path), True)

    @rule(way=st.sampled_from([copy.copy, lambda it: pickle.loads(pickle.dumps(it))]))
    def duplicate(self, way):
        self.become(way(self.library))

    @precondition(lambda self: self.model)
    @rule(number=NUMBERS)
    def query(self, number):
        answer = self.both(self.subject.answer, number)
        if self.subject.expected:
            distances, ids = self.subject.expected(self.model, number)
            assert answer == (pytest.approx(distances), ids)

    @invariant()
    def holds_the_model(self):
        assert self.subject.contents(self.library) == self.model
        if self.is_open:
            assert self.subject.contents(dacl.load(self.path)) == self.model


@pytest.mark.parametrize("name", SUBJECTS)
def test_random_operations(name, monkeypatch):
    monkeypatch.setattr(compaction, "LEAST_WASTE", 0)
    monkeypatch.setattr(snapshots, "BLOCK_CELLS", 0)
    run_state_machine_as_test(
        lambda: Machine(SUBJECTS[name]),
        settings=settings(
            max_examples=15, stateful_step_count=30, deadline=None, derandomize=True, database=None
        ),
    )
