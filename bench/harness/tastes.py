"""Simulated people who choose from a table. None of them follows the library's own model."""

from __future__ import annotations

import numpy as np

LAPSE = 0.1


class Shop:
    """A table, with each column of numbers on three scales that a person might judge by."""

    def __init__(self, columns):
        self.size = len(next(iter(columns.values())))
        self.columns = {**columns, "row": np.arange(self.size)}
        self.scales, self.categories = {"plain": {}, "range": {}, "rank": {}}, {}
        for name, given in columns.items():
            if len(set(given)) < 2:
                continue
            if any(isinstance(value, str) for value in given):
                self.categories[name] = np.unique(np.array(given, str), return_inverse=True)[1]
                continue
            values = np.array(given, float)
            values[np.isnan(values)] = np.nanmedian(values)
            low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
            if low < high:
                ordered = np.sort(values)
                ranks = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
                self.scales["rank"][name] = ranks / (2 * self.size)
                self.scales["range"][name] = (values - middle) / np.ptp(values)
                deciles = np.ptp(np.quantile(values, [0.1, 0.9])) or high - low
                self.scales["plain"][name] = (values - middle) / deciles
        self.numbers = list(self.scales["rank"])

    def some(self, count, scale, random):
        names = random.permutation(len(self.numbers))[:count]
        return np.array([self.scales[scale][self.numbers[n]] for n in names])


# Each of these makes a population: a function that gives a problem, and each item's cost to the
# person who has it. Every problem also has an attribute that means nothing.


def ideal_item(shop, random):
    """Each wants one item, by all columns. The problem hints at its two weightiest numbers."""
    numbers = shop.some(len(shop.numbers), "plain", random)
    weights = np.sort(random.dirichlet(np.full(len(numbers), 2)))[::-1]
    categories = [(codes, 0.1 * random.random()) for codes in shop.categories.values()]

    def person():
        item = random.integers(shop.size)
        costs = weights @ np.abs(numbers - numbers[:, [item]]).clip(max=2)
        costs += sum(weight * (codes != codes[item]) for codes, weight in categories)
        hints = numbers[:2, item] + random.normal(0, 0.1, 2)
        return dict(zip("ab", hints.tolist(), strict=True)), costs

    return person


def ideal_point(shop, random):
    """Each wants a value of three numbers, by squared gaps. The problem gives two of them."""
    numbers = shop.some(3, "plain", random)
    weights = random.dirichlet(np.full(len(numbers), 3))

    def person():
        shares = random.uniform(0.1, 0.9, len(numbers))
        ideal = [[np.quantile(row, share)] for row, share in zip(numbers, shares, strict=True)]
        return dict(zip("ab", shares.tolist(), strict=False)), weights @ (numbers - ideal) ** 2

    return person


def anonymous_item(shop, random):
    """Each wants one item, by all numbers as shares of their ranges. The problem says nothing."""
    numbers = shop.some(len(shop.numbers), "range", random)
    weights = random.dirichlet(np.ones(len(numbers)))
    return lambda: ({}, weights @ np.abs(numbers - numbers[:, [random.integers(shop.size)]]))


def more_is_better(shop, random, scale="plain"):
    """All want less or more of the same three numbers, each with weights of their own."""
    numbers = shop.some(3, scale, random)
    numbers *= random.choice([-1, 1], (len(numbers), 1))
    return lambda: ({}, random.dirichlet(np.full(len(numbers), 4)) @ numbers)


def more_by_rank(shop, random):
    """The same, judged by rank."""
    return more_is_better(shop, random, "rank")


def more_of_everything(shop, random):
    """All want less or more of every number, as a share of its range, with the same weights."""
    numbers = shop.some(len(shop.numbers), "range", random)
    weights = random.dirichlet(np.ones(len(numbers))) * random.choice([-1, 1], len(numbers))
    return lambda: ({}, weights @ numbers)


def mixed(shop, random):
    """Near a budget that the problem gives, less or more of two numbers, and a liked category."""
    budget, *others = shop.some(3, "plain", random).clip(-3, 3)
    common = sum(random.choice([-0.5, 0.5]) * row for row in others)
    categories = list(shop.categories.values()) or [np.zeros(shop.size)]
    codes = categories[random.integers(len(categories))]

    def person():
        share, liked = random.uniform(0.1, 0.9), codes[random.integers(shop.size)]
        costs = np.abs(budget - np.quantile(budget, share)) + common + 0.3 * (codes != liked)
        return {"a": share}, costs

    return person


def three_groups(shop, random):
    """Three groups, each with its own idea of what is better. The problem names the group."""
    groups = [more_is_better(shop, random) for _ in range(3)]

    def person():
        group = random.integers(3)
        return {"group": "xyz"[group]}, groups[group]()[1]

    return person


def strangers(shop, random):
    """A control: each has a new taste, and the problem says nothing, so little can be learned."""
    kinds = ideal_point, more_is_better
    return lambda: ({}, kinds[random.integers(2)](shop, random)()[1])


POPULATIONS = (
    ideal_item,
    ideal_point,
    anonymous_item,
    more_is_better,
    more_by_rank,
    more_of_everything,
    mixed,
    three_groups,
    strangers,
)


def prefers_first(costs, first, second, random):
    return (costs[first] < costs[second]) != (random.random() < LAPSE)


def share_better(costs, row):
    return np.mean(costs < costs[row])


def winner_stays(costs, questions, random):
    """The baseline: the winner meets a random item."""
    winner = random.integers(len(costs))
    for other in random.integers(len(costs), size=questions):
        winner = winner if prefers_first(costs, winner, other, random) else other
    return winner


def consult(library, person, questions, random):
    """Run an episode for a new person, and give it with their costs and the items they rejected."""
    problem, costs = person()
    episode, rejected = library.start(problem | {"noise": random.random()}), []
    for _ in range(questions):
        a, b = episode.ask()
        winner, loser = (a, b) if prefers_first(costs, a["row"], b["row"], random) else (b, a)
        episode.tell(winner)
        rejected.append(loser["row"])
    return episode, costs, rejected
