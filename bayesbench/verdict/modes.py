"""Whether the search was thorough, and whether a mode that a method leaves out matters."""

from collections.abc import Sequence

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.modes import Mode, ModeSearch
from bayesbench.numerics import Array
from bayesbench.verdict.thresholds import FEWEST_STARTS, MAJOR_MODE, TRUSTED_MODE_SHARE


def search_coverage(search: ModeSearch) -> Finding:
    """If one of several heavy modes was nearly missed, another may have been."""
    if search.starts < FEWEST_STARTS:
        return Finding.failed(Check.SEARCH, f"Fewer than {FEWEST_STARTS} starts may miss a mode.")
    smooth = [mode for mode in search.modes if not mode.defect]
    major = [mode for mode in smooth if mode.log_mass > smooth[0].log_mass - MAJOR_MODE]
    return Finding(Check.SEARCH, sum(mode.hits < 2 for mode in major) if len(major) > 1 else 0)


def other_modes(main: Mode, left_out: Sequence[Mode]) -> Finding:
    """The share that they would add to a variance: a light mode matters if it is far away."""
    for mode in left_out:
        if mode.defect and mode.log_density > main.log_density:
            defect = f"The density is higher away from the mode. {mode.defect}"
            return Finding.failed(Check.OTHER_MODE, defect)
    masses = np.exp(np.minimum([mode.log_mass - main.log_mass for mode in left_out], 500))
    distances = [main.squared_distance(mode.frame.centre) for mode in left_out]
    leverages = 1 + np.minimum(distances, 1e50)
    share = masses.sum() / (1 + masses.sum())
    return Finding(Check.OTHER_MODE, float(masses @ leverages), how=f"{100 * share:.2g}%")


def has_several_modes(search: ModeSearch) -> bool:
    """Smooth ones that matter."""
    smooth = [mode for mode in search.others if not mode.defect]
    return other_modes(search.modes[0], smooth).size > TRUSTED_MODE_SHARE


def unvisited_modes(search: ModeSearch, points: Array) -> Finding:
    """For the modes of a search that no chain has come near. The chains weigh the others."""
    smooth = [mode for mode in search.modes if not mode.defect]
    if len(smooth) < 2:
        return Finding(Check.OTHER_MODE, 0.0)
    missed = [m for m in smooth if m.squared_distance(points).min() > 4 + points.shape[1]]
    return other_modes(smooth[0], missed)
