"""A small L-BFGS (Liu and Nocedal 1989), so that tuning needs no scipy."""

from collections import deque
from collections.abc import Callable

import numpy as np

from dacl.arrays import Floats

MEMORY = 6


def minimise(
    function: Callable[[Floats], tuple[float, Floats]], start: Floats, steps: int, tolerance: float
) -> Floats:
    """Descend until a step gains under `tolerance`. `function` gives a value and its gradient."""
    point = start
    value, gradient = function(point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    for _ in range(steps):
        step = -newton_step(gradient, history)
        step /= max(1, np.abs(step).max())
        for _ in range(8):
            new_value, new_gradient = function(point + step)
            if new_value <= value + 1e-4 * (gradient @ step):
                break
            step /= 3
        else:
            break
        change, gain = new_gradient - gradient, value - new_value
        point, value, gradient = point + step, new_value, new_gradient
        if (curvature := float(step @ change)) > 1e-12:
            history.append((step, change, curvature))
        if gain < tolerance:
            break
    return point


def newton_step(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """The gradient times the inverse Hessian that recent steps imply."""
    direction, shares = gradient.copy(), []
    for step, change, curvature in reversed(history):
        shares.append(step @ direction / curvature)
        direction -= shares[-1] * change
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / (change @ change)
    for step, change, curvature in history:
        direction += (shares.pop() - change @ direction / curvature) * step
    return direction
