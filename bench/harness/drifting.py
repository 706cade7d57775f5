"""Generated streams, as lists of dicts with the solution under "y"."""

from __future__ import annotations

import numpy as np


def as_cases(points: np.ndarray, solutions: np.ndarray) -> list[dict]:
    names = [f"x{i}" for i in range(points.shape[1])]
    rows = zip(points.tolist(), solutions.tolist(), strict=True)
    return [dict(zip(names, row, strict=True), y=solution) for row, solution in rows]


def changing_regions(size: int, width: int, seed: int = 0) -> list[dict]:
    """Twelve regions of four classes, all relabelled halfway, over `width` cases."""
    rng = np.random.default_rng(seed)
    points, sites = rng.random((size, 4)), rng.random((12, 4))
    region = np.square(points[:, None] - sites).sum(axis=2).argmin(axis=1)
    changed = rng.random(size) < (np.arange(size) - size / 2) / width
    return as_cases(points, np.array(list("abcd"))[(region + changed) % 4])


def abrupt_changes(size: int, seed: int) -> dict[str, list[dict]]:
    """Streams of five attributes, two of them noise, whose solutions change halfway."""
    rng = np.random.default_rng(seed)
    points, is_late, noise = rng.random((size, 5)), np.arange(size) >= size // 2, rng.random(size)
    first, second = points[:, 0] + points[:, 1] > 1, points[:, 2] > 0.5
    level = 4 * points[:, 0] + 2 * points[:, 1] + rng.normal(size=size)
    solutions = {
        "Two classes swap": first ^ is_late,
        "They swap, and a fifth of the labels are wrong": first ^ is_late ^ (noise < 0.2),
        "Another attribute decides": np.where(is_late, second, first),
        "A third of the cases change class": first ^ (is_late & (points[:, 2] < 1 / 3)),
        "A number rises by three deviations of its noise": level + 3 * is_late,
        "It falls by one and a half": level - 1.5 * is_late,
        "It rises by one": level + is_late,
        "Its noise triples": level + is_late * rng.normal(0, 8**0.5, size),
    }
    return {name: as_cases(points, values) for name, values in solutions.items()}


def turning_plane(size: int, turns: float = 1, seed: int = 0) -> list[dict]:
    """Two classes either side of a plane that turns steadily. Two of four attributes are noise."""
    points = np.random.default_rng(seed).normal(size=(size, 4))
    angle = np.linspace(0, 2 * np.pi * turns, size)
    above = points[:, 0] * np.cos(angle) + points[:, 1] * np.sin(angle) > 0
    return as_cases(points, np.where(above, "a", "b"))
