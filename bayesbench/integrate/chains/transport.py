"""A map from nearly standard normal coordinates z to a posterior's own, x.

It skews each coordinate, correlates them, curves ridges along a few coordinates, and lets a few
scale variables set the spread of the others, which undoes funnels. A last layer does that exactly
for a hierarchy. Each layer's `forward` works on the rows of NumPy's arrays and of JAX's.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesbench.integrate.chains.hierarchy import Hierarchy
from bayesbench.numerics import Array

# In sds: the width over which a skewed coordinate passes from one slope to the other.
KNEE = 1.5
# In sds from a coordinate's mean: where the means of the others may change their slope in it.
CORNERS = (-1.2, 1.2)
MOST_SCALE_VARIABLES, MOST_CURVES, MOST_DIRECTIONS = 8, 12, 128


class Skew(NamedTuple):
    """w = y + skew sqrt(y^2 + KNEE^2), for y = centre + scale z. Its tails are straight."""

    centre: Array
    scale: Array
    skew: Array

    def forward(self, z: Any) -> tuple[Any, Any]:
        """The image, and the log of each coordinate's slope."""
        xp, y = z.__array_namespace__(), self.centre + self.scale * z
        root = xp.sqrt(y * y + KNEE**2)
        return y + self.skew * root, xp.log(self.scale * (1 + self.skew * y / root))

    def inverse(self, w: Array) -> Array:
        flat = 1 - self.skew**2
        y = (w - self.skew * np.sqrt(w * w + flat * KNEE**2)) / flat
        return (y - self.centre) / self.scale

    def pull_back(self, z: Any, gradients: Any) -> Any:
        """The gradient in z of the log density of z, from that of w."""
        y = self.centre + self.scale * z
        root = z.__array_namespace__().sqrt(y * y + KNEE**2)
        slope = 1 + self.skew * y / root
        return self.scale * (gradients * slope + self.skew * KNEE**2 / (root * root * root * slope))


class Linear(NamedTuple):
    """Stretches along orthonormal `directions`, between two scalings of each coordinate."""

    offset: Array
    spread: Array
    directions: Array
    stretches: Array
    centre: Array
    scale: Array

    def stretched(self, rows: Any, factors: Array) -> Any:
        return rows + (rows @ self.directions * (factors - 1)) @ self.directions.T

    def factors(self) -> list[Array]:
        """Matrices whose product is the stretch less the identity: one, unless that is large."""
        pair = [self.directions * (self.stretches - 1), np.ascontiguousarray(self.directions.T)]
        return [pair[0] @ pair[1]] if len(self.offset) <= 2 * len(self.stretches) else pair

    def forward(self, w: Any) -> Any:
        inner = self.offset + self.spread * w
        return self.centre + self.scale * self.stretched(inner, self.stretches)

    def inverse(self, u: Array) -> Array:
        inner = self.stretched((u - self.centre) / self.scale, 1 / self.stretches)
        return (inner - self.offset) / self.spread

    def pull_back(self, gradients: Array) -> Array:
        return self.spread * self.stretched(gradients * self.scale, self.stretches)

    @property
    def log_volume(self) -> float:
        return float(np.log(self.spread * self.scale).sum() + np.log(self.stretches).sum())


class Curving(NamedTuple):
    """Adds to each coordinate a curved function of a few others, which keeps every volume.

    `reader` picks those out of a point, in sds. Each of them follows only those before it.
    """

    reader: Array
    means: Array
    slopes: Array
    level: Array

    def features(self, points: Any) -> Any:
        return curves(points @ self.reader - self.means)

    def forward(self, v: Any) -> Any:
        return v + self.features(v) @ self.slopes - self.level

    def inverse(self, u: Array) -> Array:
        read, among = (u + self.level) @ self.reader - self.means, self.slopes @ self.reader
        scores = read
        for _ in range(np.count_nonzero(among.any(axis=0))):
            scores = read - curves(scores) @ among
        return u + self.level - curves(scores) @ self.slopes

    def pull_back(self, v: Any, gradients: Any) -> Any:
        xp, scores = v.__array_namespace__(), v @ self.reader - self.means
        parts = xp.split(gradients @ self.slopes.T, 2, -1)
        rates = [(scores - corner) / xp.hypot(1, scores - corner) for corner in CORNERS]
        return gradients + (parts[0] * rates[0] + parts[1] * rates[1]) @ self.reader.T

    @classmethod
    def none(cls, dim: int) -> "Curving":
        count = min(dim, MOST_CURVES)
        return cls(
            np.zeros((dim, count)), np.zeros(count), np.zeros((2 * count, dim)), np.zeros(dim)
        )


def curves(scores: Any) -> Any:
    xp = scores.__array_namespace__()
    return xp.concat([xp.sqrt(1 + (scores - corner) ** 2) for corner in CORNERS], axis=-1)


class Scaling(NamedTuple):
    """x = origin + exp(eta) (u - origin), where eta has two slopes in each scale variable.

    `reader` picks the scale variables out of a point, in sds. It leaves them as they are.
    """

    reader: Array
    means: Array
    slopes: Array
    level: Array
    origin: Array

    def features(self, points: Any) -> Any:
        xp, scores = points.__array_namespace__(), points @ self.reader - self.means
        return xp.concat([scores, xp.sqrt(1 + scores * scores)], axis=-1)

    def log_scales(self, points: Any) -> Any:
        return self.features(points) @ self.slopes - self.level

    def forward(self, u: Any) -> tuple[Any, Any]:
        eta = self.log_scales(u)
        return self.origin + u.__array_namespace__().exp(eta) * (u - self.origin), eta

    def inverse(self, x: Array) -> Array:
        return self.origin + np.exp(-self.log_scales(x)) * (x - self.origin)

    def pull_back(self, x: Array, gradients: Array) -> Array:
        scores, roots = np.split(self.features(x), 2, axis=-1)
        linear, curved = np.split((gradients * (x - self.origin) + 1) @ self.slopes.T, 2, axis=-1)
        through_scales = (linear + curved * scores / roots) @ self.reader.T
        return gradients * np.exp(self.log_scales(x)) + through_scales

    @classmethod
    def none(cls, dim: int) -> "Scaling":
        count, zeros = min(dim, MOST_SCALE_VARIABLES), np.zeros(dim)
        reader, slopes = np.zeros((dim, count)), np.zeros((2 * count, dim))
        return cls(reader, np.zeros(count), slopes, zeros, zeros)


class Transport(NamedTuple):
    """Its shapes follow from the dimension alone, so one compiled program serves every fit."""

    skew: Skew
    linear: Linear
    curving: Curving
    scaling: Scaling
    hierarchy: Hierarchy

    def forward(self, z: Array) -> tuple[Array, Array]:
        """The points, and the log Jacobian at each."""
        w, log_slopes = self.skew.forward(z)
        x, log_scales = self.scaling.forward(self.curving.forward(self.linear.forward(w)))
        log_volume = (log_slopes + log_scales).sum(axis=-1) + self.linear.log_volume
        if self.hierarchy.is_used:
            return self.hierarchy.forward(x), log_volume + self.hierarchy.log_volume(x)
        return x, log_volume

    def inverse(self, x: Array) -> Array:
        v = self.hierarchy.inverse(x) if self.hierarchy.is_used else x
        return self.skew.inverse(self.linear.inverse(self.curving.inverse(self.scaling.inverse(v))))

    def direction(self, coordinate: int) -> Array:
        """In z, along which this coordinate grows fastest at the centre."""
        row = (np.arange(len(self.skew.scale)) == coordinate) * 1.0
        if self.hierarchy.is_used:
            row = self.hierarchy.basis[coordinate]
        direction = self.linear.pull_back(row[None])[0] * self.skew.scale
        return direction / np.linalg.norm(direction)

    @classmethod
    def diagonal(cls, centre: Array, scale: Array) -> "Transport":
        """With a row of each for every chain, each chain has a map of its own."""
        dim = centre.shape[-1]
        zeros, ones, rank = np.zeros(dim), np.ones(dim), min(dim, MOST_DIRECTIONS)
        linear = Linear(zeros, ones, np.zeros((dim, rank)), np.ones(rank), centre, scale)
        unused = Curving.none(dim), Scaling.none(dim), Hierarchy.none(dim)
        return cls(Skew(zeros, ones, zeros), linear, *unused)
