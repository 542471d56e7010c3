"""Checks of a product rule on a box: its edges, and the spacing of its nodes."""

from collections.abc import Iterator

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import Quadrature
from bayesbench.integrate.modes import Mode
from bayesbench.integrate.quadrature.box import GridBox
from bayesbench.model.target import Target
from bayesbench.numerics import Array
from bayesbench.numerics.axes import Axis, marginal
from bayesbench.numerics.product import ProductGrid, batches
from bayesbench.verdict.comparison import promised
from bayesbench.verdict.modes import other_modes
from bayesbench.verdict.thresholds import HEAVIEST_NODE
from bayesbench.verdict.trust import fails


def edge(target: Target, region: GridBox, axes: list[Axis], posterior: Quadrature) -> Finding:
    """The largest share of a mass or variance beyond one face, if it falls off as 1 / r^2."""
    moments = posterior.moments(target)
    varying = promised(target, moments)
    masses = posterior.weights.reshape([len(axis.nodes) for axis in axes])
    shares = [0.0]
    for index, axis in enumerate(axes):
        support = region.given[index].support if index < len(region.given) else None
        middle = marginal(masses, index) @ axis.nodes
        for end, bound in zip((0, -1), axis.ends, strict=True):
            # The mass that lies beyond is limited by the room that the support leaves.
            limits = [support.start, support.end] if support else [-np.inf, np.inf]
            room = min(abs(bound - middle), abs(bound - sorted(limits)[end]))
            width = np.exp(axis.log_weights[end])
            if support:
                width /= np.exp(region.given[index].coordinate(axis.nodes[end])[1])
            nodes = [other.nodes[[end]] if other is axis else other.nodes for other in axes]
            face, weights = ProductGrid(nodes, region.place), masses.take(end, index).ravel()
            share = np.zeros(varying.sum())
            for rows in batches(len(face), 2**10) if room else ():
                with np.errstate(all="ignore"):
                    offsets = (target.scalars(face[rows]) - moments.mean) / moments.sd
                    kept = weights[rows] > 0
                    share += weights[rows][kept] @ (1 + offsets[kept][:, varying] ** 2)
            shares.append(share.max(initial=0) * room / width)
    return Finding(Check.EDGE, float(np.max(shares)), how="the box")


def spacing(
    target: Target, region: GridBox, axes: list[Axis], modes: list[Mode], masses: Array
) -> Iterator[Finding]:
    """Orders can agree on a peak that falls between the nodes, or on missing it."""
    shaped = masses.reshape([len(axis.nodes) for axis in axes])
    if max(marginal(shaped, index).max() for index in range(len(axes))) > HEAVIEST_NODE:
        yield Finding.failed(Check.SPACING, "One node carries most of the mass.")
    widest = 0.0
    for mode in modes:
        if mode.defect or (mode is not modes[0] and not fails(other_modes(modes[0], [mode]))):
            continue
        for axis, centre, sd in zip(axes, *region.locate(target, mode), strict=True):
            if not axis.ends[0] <= centre <= axis.ends[1]:
                yield Finding.failed(Check.EDGE, "A mode lies outside the box.")
            after = np.clip(np.searchsorted(axis.nodes, centre), 1, len(axis.nodes) - 1)
            widest = max(widest, (axis.nodes[after] - axis.nodes[after - 1]) / sd)
    yield Finding(Check.SPACING, widest)
