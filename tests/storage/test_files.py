"""Snapshots: what comes back from a file, a pickle or a copy, and how a file is replaced."""

import copy
import enum
import os
import pickle
import stat
from collections import OrderedDict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from generate import EVERY, draw_case, draw_query
from subjects import ODD_NAME, SUBJECTS

import dacl

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path):
    return tmp_path / ODD_NAME


def reloaded(library, path, **own):
    library.save(path)
    return dacl.load(path, **own)


WAYS = {
    "file": reloaded,
    "pickle": lambda library, _: pickle.loads(pickle.dumps(library)),
    "copy": lambda library, _: copy.copy(library),
    "deepcopy": lambda library, _: copy.deepcopy(library),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", SUBJECTS)
def test_a_stream_goes_on_as_if_it_had_never_stopped(name, way, path):
    subject = SUBJECTS[name]
    library = subject.new(60)
    subject.remove(library, [0, 7, 59])
    twin = WAYS[way](library, path)
    assert type(twin) is type(library)
    assert all(name.startswith("_") for name in vars(library))
    for number in range(60, 90):
        assert subject.add(twin, subject.case(number)) == number
        assert len(twin) == len(library) + 1
        subject.add(library, subject.case(number))
        assert subject.answer(twin, number) == subject.answer(library, number)
    assert subject.contents(twin) == subject.contents(library)


@pytest.mark.parametrize("name", SUBJECTS)
def test_empty_libraries_keep_their_next_id(name, path):
    subject = SUBJECTS[name]
    library = reloaded(subject.empty(), path)
    subject.remove(library, subject.add_many(library, [subject.case(n) for n in range(3)]))
    assert subject.add(reloaded(library, path), subject.case(3)) == 3
    assert os.listdir(path.parent) == [path.name]


def test_every_measure_and_setting_comes_back(make, path):
    rng, names = np.random.default_rng(0), list(EVERY)
    attributes = {name: EVERY[name][0] for name in names}
    cases = [draw_case(rng, names) for _ in range(2_500)]
    library = make(cases, target="label", attributes=attributes, metric="euclidean", k=7)
    library.set_weights({"real": 0.25, "own": 3})
    library.set_weights({"tiny": 0.5}, fixed=False)
    twin = reloaded(
        library,
        path,
        attributes={"own": attributes["own"].similarity, "split": attributes["split"]},
    )
    assert twin.attributes == library.attributes
    assert (twin.k, twin.metric, twin.columns) == (7, "euclidean", library.columns)
    assert twin.attributes["real"].weight_is_fixed
    assert not twin.attributes["tiny"].weight_is_fixed
    for _ in range(20):
        query = draw_query(rng, names)
        ours, theirs = twin.retrieve(query), library.retrieve(query)
        assert ours.ids.tolist() == theirs.ids.tolist()
        assert ours.distances.tolist() == theirs.distances.tolist()


class Colour(enum.Enum):
    RED = "r"


def plain_values():
    repeated_hour = datetime(2021, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris"))
    return [
        *(None, True, 0, -0.0, 1e-320, float("nan"), float("-inf"), 2**53 + 1, -(10**400), 1 + 2j),
        *(
            "",
            "NA",
            "a\0b",
            "\ud83d\ude00",
            "😀",
            b"\xff",
            bytearray(b"a"),
            Path("a/b"),
            Colour.RED,
        ),
        *(Decimal("1.10"), Fraction(1, 3), UUID(int=7), date.min, datetime.max, timedelta.max),
        *(repeated_hour, datetime(2020, 1, 1, tzinfo=UTC), time(1, 2, 3, 4)),
        time(1, tzinfo=timezone(timedelta(minutes=-90))),
        *((1, ("a", 2.0)), {1, 2}, frozenset({(1,)}), [[], {}], {"tuple": [1]}, {(1, 2): None}),
        OrderedDict(a=1),
        *(np.float32(0.1), np.float64(2), np.uint64(2**64 - 1), np.bool_(True), np.str_("é")),
        *(np.str_(""), np.datetime64("2020-01-01T00:00:00.000000001"), np.timedelta64(3, "D")),
        *(
            np.datetime64("NaT", "s"),
            np.eye(2, dtype=np.int8),
            np.array(["a", 1], object),
            np.empty(0),
        ),
    ]


def pandas_values():
    pd = pytest.importorskip("pandas")
    stamp = pd.Timestamp("2021-10-31 01:30:00.000000001")
    return [
        *(pd.NA, pd.NaT, stamp, stamp.tz_localize("UTC").tz_convert("Europe/Paris")),
        *(pd.Timedelta(1, "ns"), pd.Period("2020Q1"), pd.Interval(0, 1.5, closed="left")),
    ]


@pytest.mark.parametrize("values", [plain_values, pandas_values])
@pytest.mark.parametrize("written", ["whole", "through"])
def test_values_keep_their_types(values, written, path):
    cases = [{"x": 1, ("note", 2): value} for value in ["first", *values()]]
    library = dacl.CaseLibrary(cases if written == "whole" else cases[:1], ignore=[("note", 2)])
    library.save(path)
    with dacl.open(path, enums=[Colour]) as opened:
        for case in cases[len(library) :]:
            opened.retain(case)
        found = [case for _, case in dacl.load(path, enums=[Colour]).items()]
    for case, given in zip(found, cases, strict=True):
        assert type(case["note", 2]) is type(given["note", 2])
        assert repr(case) == repr(given)


def test_own_ids_and_binned_columns(make, path):
    pd = pytest.importorskip("pandas")
    ids = [UUID(int=n) for n in range(4)]
    frame = pd.DataFrame({"key": ids, 7: pd.cut([1, 2, 3, 9], 3), "y": list("abab")})
    library = make(frame, id="key", target="y")
    twin = reloaded(library, path)
    assert twin.attributes == library.attributes
    assert dict(twin.items()) == dict(library.items())
    with pytest.raises(ValueError, match="duplicate"):
        twin.retain(twin[ids[0]])


def test_a_value_that_no_file_can_hold_leaves_the_old_file(make, path):
    library = make([{"x": 1, "y": "a", "note": "n"}], target="y", ignore=["note"])
    library.save(path)
    before = path.read_bytes()
    library.retain({"x": 2, "y": "a", "note": [print]})
    with pytest.raises(TypeError, match="case 1, column 'note': a file cannot hold <built-in"):
        library.save(path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


@dataclass(frozen=True)
class Loose(dacl.Nominal):
    pass


def test_own_code_is_asked_for_again(path):
    own = {"a": lambda query, case: 0.5, "b": Loose()}
    library = dacl.CaseLibrary([{"a": 1, "b": "x", "c": Colour.RED}], attributes=own)
    library.set_weights({"b": 4})
    library.save(path)
    with pytest.raises(TypeError, match=r"pass your own again: attributes=\{'b': \.\.\.\}$"):
        dacl.load(path, attributes={"a": own["a"]})
    with pytest.raises(TypeError, match=r"your enum 'Colour'.*enums="):
        dacl.load(path, attributes=own)
    with pytest.raises(TypeError, match="nothing of your own for 'c'"):
        dacl.load(path, attributes=own | {"c": max})
    with pytest.raises(TypeError, match="did you mean 'attributes'"):
        dacl.load(path, attributes=own, atributes=own)
    twin = dacl.load(path, attributes=own, enums=[Colour])
    assert twin.attributes == library.attributes
    assert twin.retrieve({"a": 1}).distances.tolist() == [0.5]


def test_a_catalogue_and_its_problems_have_functions_of_their_own(path):
    own = {"attributes": {"x": lambda a, b: 1 / (1 + abs(a - b))}}
    own["problem_attributes"] = {"x": lambda a, b: float(a == b)}
    library = dacl.PreferenceLibrary(catalogue={"x": [1, 2, 3], "y": [*"abc"]}, seed=0, **own)
    library.solve({"x": "p"}, lambda a, b: a, 2)
    library.save(path)
    with pytest.raises(TypeError, match="problem_attributes="):
        dacl.load(path, attributes=own["attributes"])
    assert dacl.load(path, **own).start({"x": "p"}).ask() == library.start({"x": "p"}).ask()


class Garage(dacl.CaseLibrary):
    pass


def test_a_subclass_is_built_only_on_request(path):
    garage = Garage([{"x": 1}])
    garage.town = "Vic"
    assert pickle.loads(pickle.dumps(garage)).town == "Vic"
    assert type(reloaded(garage, path)) is dacl.CaseLibrary
    assert type(dacl.load(path, cls=Garage)) is type(copy.copy(garage)) is Garage
    with pytest.raises(TypeError, match="holds a CaseLibrary"):
        dacl.load(path, cls=dacl.KDTree)


@posix
def test_saving_keeps_links_and_permissions(path):
    dacl.KDTree([[1.0]]).save(path)
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    dacl.KDTree([[1.0], [2.0]]).save(link)
    assert link.is_symlink()
    assert len(dacl.load(path)) == 2
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    with dacl.open(link), pytest.raises(dacl.storage.FileInUse):
        dacl.open(path)


@posix
def test_paths_that_are_no_files(path):
    tree = dacl.KDTree([[1.0]])
    for verb in (dacl.load, dacl.open, tree.save):
        with pytest.raises(IsADirectoryError):
            verb(path.parent)
        with pytest.raises(FileNotFoundError):
            verb(path / "missing")
    os.mkfifo(path)
    for verb in (dacl.load, dacl.open, tree.save):
        with pytest.raises(OSError, match="Not a regular file"):
            verb(path)
    assert os.listdir(path.parent) == [path.name]


# The files of format 1 among the fixtures hold these indexes.
INTROSPECTION = dacl.policies.Introspection(
    tuple({"split": s, "axis": a} for a in ("spread", "cycle") for s in ("niar", "mean", "median"))
)
POLICIES = [
    {},
    {"routing": dacl.policies.Virtual(0.2), "forgetting": "random", "upkeep": "disturbance"},
    {"routing": dacl.policies.Radius(0.2), "forgetting": "least_useful", "retention": "mistakes"},
    {"routing": dacl.policies.Stochastic(0.2), "forgetting": "most_redundant", "max_age": 150},
    {"retention": dacl.policies.Relevant(0.1), "upkeep": INTROSPECTION, "max_libraries": 3},
]


def feed(stream, numbers):
    """Everything that a user sees of a stretch of a stream."""
    subject, seen = SUBJECTS["DACL"], []
    for number in numbers:
        seen += [stream.predict(subject.query(number)), stream.retain(subject.case(number))]
        stream.feedback(stream.ids[-1], number % 3 > 0)
    groups = [(meta.id, meta.ids.tolist()) for meta in stream.meta_cases]
    return seen, groups, stream.prediction_rule, stream.arrivals


@pytest.mark.parametrize("policies", POLICIES, ids=lambda policies: "-".join(policies))
def test_policies_go_on_exactly_after_a_save_or_a_close(policies, path):
    unbroken = dacl.DACL(target="label", max_cases=60, **policies)
    with dacl.open(path, create=lambda: unbroken) as opened:
        assert feed(opened, range(300)) == feed(unbroken, range(300))
        recovered = dacl.load(path)  # as after a kill
    assert dict(recovered.items()) == dict(unbroken.items())
    parts = [sorted(m.ids.tolist() for m in it.meta_cases) for it in (recovered, unbroken)]
    assert parts[0] == parts[1]
    twins = [dacl.load(path), reloaded(unbroken, path), pickle.loads(pickle.dumps(unbroken))]
    expected = feed(unbroken, range(300, 600))
    for twin in twins:
        assert twin.policies == unbroken.policies
        assert feed(twin, range(300, 600)) == expected
    feed(recovered, range(300, 400))
    assert len(recovered) <= 60


class Even:
    def keep(self, arrival):
        return arrival.number % 2 == 0


def test_own_policies_and_callbacks_are_asked_for_again(path):
    stream = dacl.DACL(retention=Even(), on_event=print)
    stream.save(path)
    with pytest.raises(TypeError, match=r"retention=\.\.\. \(it was 'Even'\) and on_event=\.\.\."):
        dacl.load(path)
    twin = dacl.load(path, retention=Even(), on_event=None)
    assert [twin.retain({"x": number}) for number in range(3)] == [0, None, 1]
