import numpy as np
from numpy.typing import NDArray

def perceptron_steps(
    triplets: NDArray[np.float64],
    order: NDArray[np.intp],
    softness: float,
    reach: float,
    u: NDArray[np.float64],
    counts: NDArray[np.float64],
    steps: int,
) -> None: ...
def least_squared_hinge(
    triplets: NDArray[np.float64], order: NDArray[np.intp], softness: float
) -> NDArray[np.float64]: ...
