import numpy as np
import xarray as xr

from bayesbench.bench.reference.storage import read_draws, read_stats, write_draws
from bayesbench.core.layout import Layout


def test_awkward_names_and_coords_come_back_by_label(tmp_path):
    layout = Layout(
        {"km/h": (), "km%2Fh": (), "draw": (), "m::é": (2, 2), "part": (3,), "unscored": (2,)},
        {"m::é": ("a/b", "a/b"), "part": ("chain",)},
        {"a/b": [(1, "x"), None], "chain": [0.5, True, "z"]},
    )
    labels = [label for label in layout.labels if label != "part[True]"][:-2]
    values = np.random.default_rng(0).standard_normal((2, 5, len(labels)))
    path = tmp_path / "reference.nc"
    write_draws(path, layout, labels, values, {})

    np.testing.assert_array_equal(read_draws(path, labels[::-1]), values[..., ::-1])
    assert read_stats(path) == {}
    with xr.open_datatree(path) as tree:
        assert "unscored" not in tree["posterior"]
        assert tree["posterior"]["km%2Fh"].shape == (2, 5)
