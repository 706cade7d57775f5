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


def turning_plane(size: int, turns: float = 1, seed: int = 0) -> list[dict]:
    """Two classes either side of a plane that turns steadily. Two of four attributes are noise."""
    points = np.random.default_rng(seed).normal(size=(size, 4))
    angle = np.linspace(0, 2 * np.pi * turns, size)
    above = points[:, 0] * np.cos(angle) + points[:, 1] * np.sin(angle) > 0
    return as_cases(points, np.where(above, "a", "b"))
