"""The terms that follow Laplace's, from gradients along directions through the conditional mode.

In coordinates z where the modal Gaussian is standard, log g = -z'z / 2 + T[z,z,z] / 6 +
K[z,z,z,z] / 24 + ... The mean moves by t / 2, with t = E T[z,z,.], and the log integral gains
E K[z,z,z,z] / 24 + |T|^2 / 12 + |t|^2 / 8 (Shun and McCullagh, 1995). The gradient's even part is
T[z,z,.] / 2 and its odd part gives K, so no array of third or fourth derivatives is ever made.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bayesbench.nested.blocks import FieldSummits
from bayesbench.nested.field.directions import directions
from bayesbench.numerics import Array

if TYPE_CHECKING:
    from bayesbench.nested.field.density import FieldDensity

PAIRS = 16
# In sds. What a step of this size leaves in is of the order of the terms that are left out anyway.
STEP = 0.3
# In sds. Far out a gradient may grow exponentially, where the expansion no longer holds.
LONGEST_MOVE = 2.0


@dataclass(frozen=True)
class Whitened:
    """A field at each outer point, in coordinates z about the `centres` of its summits."""

    density: "FieldDensity"
    summits: FieldSummits

    def moved(self, shifts: Array) -> "Whitened":
        centres = self.summits.centres + np.where(np.isfinite(shifts), shifts, 0)
        return Whitened(self.density, replace(self.summits, centres=centres))

    def shifted(self) -> "Whitened":
        """About the mean, to third order."""
        return self.moved(self.density.expansion(self.summits).shifts)

    def scalars(self, standard: Array) -> list[Array]:
        """At points (rows, points, size), with the latent variables' offsets from the centres."""
        return self.density.scalars(self.summits, standard)

    def remainder(self, standard: Array) -> tuple[Array, Array]:
        """log g over a standard normal density of the mode's height, and its gradient in z."""
        return self.density.remainder(self.summits, standard)

    def skewed(self, standard: Array) -> Array:
        """Normal draws about the mean, moved so that they have the field's third cumulants.

        The remainder's gradient is (T[z,z,.] - t) / 2 to leading order, and a third of that is the
        first term of Cornish and Fisher's expansion, in every direction at once.
        """
        moves = np.nan_to_num(self.remainder(standard)[1] / 3, copy=False)
        return standard + np.clip(moves, -LONGEST_MOVE, LONGEST_MOVE, out=moves)


def _parts(whitened: Whitened, half: Array) -> tuple[Array, Array]:
    """T[z,z,.] / 2 and K[z,z,z,.] / 6 at each of the points `half`."""
    ahead, behind = np.split(whitened.remainder(STEP * np.concatenate([half, -half], -2))[1], 2, 1)
    with np.errstate(invalid="ignore"):
        return (ahead + behind) / (2 * STEP**2), (ahead - behind) / (2 * STEP**3)


def next_term(whitened: Whitened, seed: int) -> Array:
    """From whole orthogonal bases in a small field, and from a part of one in a large field."""
    size = whitened.density.size
    bases = range(max(1, PAIRS // size))
    half = np.concatenate([directions(min(PAIRS, size), size, seed + basis) for basis in bases])
    even, odd = _parts(whitened, half)
    # A normal vector's fourth moments exceed those of the sphere by this factor.
    radial = (size + 2) / size
    with np.errstate(all="ignore"):
        squares, square_of_mean = np.square(even).sum(2).mean(1), np.square(even.mean(1)).sum(1)
        if size > PAIRS:  # The square of a sample's mean is too large by its variance.
            square_of_mean -= (1 - PAIRS / size) * (squares - square_of_mean) / (PAIRS - 1)
        return radial * ((odd * half).sum(2).mean(1) / 4 + squares / 6) + square_of_mean / 3
