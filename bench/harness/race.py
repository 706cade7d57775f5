"""The timing of one cell: dacl against each peer at that peer's best setting.

A short trial checks the answers of each setting and estimates its time. The best few then take
turns with dacl for several rounds, so that noise reaches all alike, and each keeps its best round.
"""

import itertools
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pytest

from bench.harness.settings import ALONE, QUICK
from bench.harness.timing import latencies, percentiles, timed


class Pace(NamedTuple):
    """How long a cell may take."""

    items: int  # the fewest in a trial
    trial: float  # seconds, as are the rest
    round: float  # for one contender
    final: float  # for all the rounds


BRISK = Pace(4, 0.003, 0.04, 0.2)
# On real tables a few queries cost the trees far more than the rest, so a sample must be large.
CAREFUL = Pace(128, 0.004, 0.4, 0.5)
HASTY = Pace(4, 0, 0, 0)

HOPELESS = 2.5  # a peer this much slower than the best is tried at no other setting
CLOSE = 1.4  # a setting within this of the best may be a finalist
FINALISTS = 3


@dataclass
class Run:
    """`call(item, *args)` for each item, or with `batch` one `call(items, *args)`."""

    call: Callable
    items: Any
    args: tuple = ()
    batch: bool = False
    answer: Callable | None = None  # turns a result into what the cell's check takes
    before: Callable | None = None  # untimed: turns the items into the call's input
    undo: Callable | None = None  # untimed: takes a result back
    units: int = 1  # of work in each item
    least: int = 16  # the smallest batch that shows its true speed

    def take(self, count):
        items = self.items[:count]
        return self.before(items) if self.before else items

    def execute(self, items, keep=False):
        if self.batch:
            return [self.call(items, *self.args)]
        results = map(self.call, items, *map(itertools.repeat, self.args))
        return list(results) if keep or self.undo or len(items) == 1 else deque(results, 0)

    def restore(self, results):
        for result in results if self.undo else ():
            self.undo(result)

    def time(self, count, keep=False):
        """Seconds a unit over the first `count` items, and with `keep` the answers."""
        seconds, results = timed(self.execute, self.take(count), keep)
        answers = [self.answer(result) for result in results] if keep and self.answer else None
        self.restore(results)
        return seconds / count / self.units, answers[0] if answers and self.batch else answers


def once(call, *args, **options):
    """One long piece of work, such as a build."""
    return Run(call, args[:1], args[1:], **options)


@dataclass
class Peer:
    """`make(**setting)` gives a Run. The first value of each option is the first to be tried."""

    name: str
    make: Callable[..., Run]
    options: Mapping[str, Sequence] = field(default_factory=dict)
    own: bool = False  # dacl itself, used in another way
    entries: list = field(default_factory=list)
    notes: list = field(default_factory=list)


def own(name, run):
    return Peer(name, lambda: run, own=True)


@dataclass(eq=False)
class Entry:
    """A run that has had its trial."""

    name: str
    setting: dict
    run: Run
    seconds: float
    count: int
    right: bool
    pace: Pace

    @property
    def length(self):
        return self.seconds * self.count * self.run.units

    def enter_final(self):
        """Takes as many items as fit in a round."""
        fitting = int(self.pace.round / self.seconds / self.run.units)
        self.count = max(self.count, min(len(self.run.items), fitting))

    def warm(self):
        """A short round would mostly time the refilling of caches after the other contenders."""
        if self.length < 2 * self.pace.trial:
            self.run.time(self.count)


def trial(name, setting, run, check, exact, pace):
    count = min(len(run.items), max(pace.items, run.least if run.batch else 1))
    seconds, answers = run.time(count, keep=True)
    while count < len(run.items) and seconds * count * run.units < pace.trial / 2:
        count = min(len(run.items), count * 4)
        seconds, answers = run.time(count, keep=True)
    if seconds * count * run.units < pace.round:
        seconds = min(seconds, run.time(count)[0])
    right = answers is None or check(answers, exact)
    return Entry(name, setting, run, seconds, count, right, pace)


def screen(peers, check, pace):
    """Tries each peer's first setting, then varies one option at a time for those in reach."""

    def attempt(peer, setting):
        entry = trial(peer.name, setting, peer.make(**setting), check, peer.own, pace)
        if entry.right:
            peer.entries.append(entry)
        else:
            assert not peer.own, f"{peer.name} gave a wrong answer"
            peer.notes.append(f"{describe(entry)} gave a wrong answer, and was left out")
        return entry

    def ranked():
        return sorted((e for peer in peers for e in peer.entries), key=lambda e: e.seconds)

    firsts = []
    # Cells that ask the same of a peer share it, and its trials.
    for peer in (peer for peer in peers if not peer.entries and not peer.notes):
        try:
            firsts.append((peer, attempt(peer, {o: v[0] for o, v in peer.options.items()})))
        except ModuleNotFoundError as error:
            peer.notes.append(f"{peer.name} is missing: {error}")
    for peer, best in sorted(firsts, key=lambda pair: pair[1].seconds):
        for option, values in peer.options.items():
            for value in values[1 : 2 if QUICK else None]:
                if best.right and best.seconds > HOPELESS * ranked()[0].seconds:
                    break
                other = attempt(peer, best.setting | {option: value})
                best = min(best, other, key=lambda entry: (not entry.right, entry.seconds))
    return ranked()


def describe(entry):
    setting = ", ".join(f"{option} {value}" for option, value in entry.setting.items())
    return f"{entry.name} ({setting})" if setting else entry.name


def final(benchmark, ours, rivals):
    for entry in (ours, *rivals):
        entry.enter_final()
    length = sum(entry.length for entry in (ours, *rivals))
    budget = ours.pace.final
    rounds = min(15, max(int(budget / length), 3 if length < 2 * budget else 1))
    # Long work gets few rounds, so its trial counts as one.
    times = {e: [e.seconds] * (len(e.run.items) == 1) for e in (ours, *rivals)}
    results = []

    def setup():
        for rival in rivals:
            rival.warm()
            times[rival].append(rival.run.time(rival.count)[0])
        ours.warm()
        return (ours.run.take(ours.count),), {}

    benchmark.pedantic(
        lambda items: results.append(ours.run.execute(items)),
        setup=setup,
        teardown=lambda _: ours.run.restore(results.pop()),
        rounds=rounds,
    )
    times[ours].append(benchmark.stats["min"] / ours.count / ours.run.units)
    for entry in (ours, *rivals):
        entry.seconds = min(times[entry])


def spread(entry):
    """p50 and p99 of single calls that change nothing."""
    run = entry.run
    if run.batch or run.undo or run.before or len(run.items) == 1:
        return None
    return percentiles(latencies(lambda item: run.call(item, *run.args), run.take(entry.count)))


def race(benchmark, group, ours, peers=(), check=None, pace=BRISK):
    """Times a cell and returns its record. `check(answers, exact)` judges the first answers."""
    pace = HASTY if QUICK else pace
    peers = [peer for peer in peers if peer.own or not ALONE]
    ours = trial("dacl", {}, ours, check, exact=True, pace=pace)
    assert ours.right, "dacl gave a wrong answer"
    entries = screen(peers, check, pace)
    rivals = [entry for entry in entries[:FINALISTS] if entry.seconds <= CLOSE * entries[0].seconds]
    final(benchmark, ours, rivals)
    record, notes = benchmark.extra_info, [note for peer in peers for note in peer.notes]
    record.update(group=group, seconds=ours.seconds, items=ours.count, notes=notes)
    record["spread"] = spread(ours)
    if rivals:
        rivals.sort(key=lambda entry: entry.seconds)
        best = rivals[0]
        record.update(peer=describe(best), peer_seconds=best.seconds, peer_items=best.count)
        record["peer_spread"] = spread(best)
        record["peers"] = {entry.name: entry.seconds for entry in reversed(rivals + entries)}
    return record


def cells(**axes):
    """Parametrises a test over every combination. The first axis changes slowest."""

    def label(name, value):
        return f"{name}{value}" if isinstance(value, int) else value

    rows = list(itertools.product(*axes.values()))
    ids = ["-".join(map(label, axes, row)) for row in rows]
    return pytest.mark.parametrize(tuple(axes), rows, ids=ids)
