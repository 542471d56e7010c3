"""Whether two sets of checksums are of one model."""

from collections.abc import Sequence

import numpy as np

RELATIVE = 1e-8
# For the log prior, the log likelihood and the mix of the scalars. Some releases of PyMC take a
# density's constants in single precision.
ABSOLUTE = (1e-5, 1e-5, 1e-8)


def same_checksums(before: Sequence[float], after: Sequence[float]) -> bool:
    slack = np.resize(ABSOLUTE, len(after))
    return bool(np.isclose(before, after, RELATIVE, slack, equal_nan=True).all())
