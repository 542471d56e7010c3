"""Models on which a check that is skipped or cut short would trust a wrong answer."""

import runpy
from pathlib import Path

import pytest

import bayesbench as bb
from bayesbench.bench.case import Case
from tests.methods.known import Known

PATHS = sorted(Path(__file__).parents[1].glob("failing_models/*.py"))


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_each_behaves_as_it_expects(path):
    definitions = runpy.run_path(str(path))
    case = Known(Case(path.stem, definitions), expected := definitions["EXPECT"])
    if "refuse" in expected:
        with pytest.raises(bb.ModelError, match=expected["refuse"]):
            case.fit("auto")
    elif not expected["hard"]:
        fit = case.fit("auto")
        assert fit.trusted, fit.reason
        assert case.error(fit) < 0.03
        assert "log_evidence" not in expected or case.evidence_error(fit) < 0.03
    else:
        try:
            fit = case.fit("auto")
        except bb.ModelError as refusal:
            assert any(repr(name) in str(refusal) for name in case.model.named_vars)
        else:
            assert not fit.trusted or case.error(fit) < 0.1
