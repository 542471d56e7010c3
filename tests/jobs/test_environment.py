import os

from bayesbench.bench.run.environment import job_environment


def test_jobs_that_run_at_once_never_share_a_compile_lock(tmp_path, monkeypatch):
    from pytensor.configparser import parse_config_string

    monkeypatch.setattr(os, "environ", {"BAYESBENCH_CACHE": str(tmp_path / "a, 'b' #c")})

    def compiledir():
        return parse_config_string(os.environ["PYTENSOR_FLAGS"])["compiledir"]

    with job_environment(None):
        first = compiledir()
        with job_environment(None):
            assert compiledir() != first
    with job_environment(None):
        assert compiledir() == first
    assert first.startswith(str(tmp_path / "a, 'b' #c"))
