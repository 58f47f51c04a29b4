"""Whether held-out events were predicted better."""

import numpy as np
from numpy.typing import NDArray

HELD_OUT = 8  # one part in this many judges what the others taught
FEWEST_JUDGES = 20  # segments or users: fewer cannot tell their own standard error
BLOCKS = 40  # neighbouring segments are one user's, so errors are counted between runs of them
PROMISING, CLEAR = 1.0, 2.5  # standard errors: to try another epoch, and to change the model


def is_better(gains: NDArray[np.floating], errors: float) -> bool:
    """Whether gains in log-likelihood sum to more than so many standard errors."""
    if len(gains) < FEWEST_JUDGES:
        return False
    sums = np.array([block.sum(dtype=np.float64) for block in np.array_split(gains, min(BLOCKS, len(gains)))])
    return bool(sums.sum() > errors * sums.std(ddof=1) * np.sqrt(len(sums)))
