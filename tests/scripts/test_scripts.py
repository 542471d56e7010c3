"""Scripts that were written for `pm.sample` and Bambi, run with only that call changed.

Each checks its own results, and passes as it stands too.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import pytensor
import pytest

import bayesbench as bb

CHANGES = {
    "regression": ("pm.sample(", "bb.sample("),
    "hospitals": ("pm.sample(", "bb.sample("),
    "survey": ("model.fit(", "bb.sample(model, "),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        name if name == "regression" else pytest.param(name, marks=pytest.mark.long)
        for name in CHANGES
    ],
)
def test_a_script_runs_with_only_its_call_changed(name, tmp_path, monkeypatch):
    if name == "survey":
        pytest.importorskip("bambi")
    path = Path(__file__).with_name(f"{name}.py.txt")
    assert path.read_text().count(CHANGES[name][0]) == 1
    monkeypatch.chdir(tmp_path)
    names = {"bb": bb}
    # PyMC would take far longer to compile its predictions than to make them.
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        exec(compile(path.read_text().replace(*CHANGES[name]), path, "exec"), names)
    plt.close("all")
    assert names["idata"].posterior.attrs["trusted"]
    assert len(list(tmp_path.glob("*.png"))) == path.read_text().count("savefig")
