import os

from bayesbench.bench.run.environment import job_environment


def test_compiled_code_that_others_could_read_becomes_private(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"BAYESBENCH_CACHE": str(tmp_path)})
    (tmp_path / "pytensor").mkdir(0o755)
    with job_environment(None):
        folders = tmp_path / "pytensor", os.environ["NUMBA_CACHE_DIR"]
    assert [os.stat(folder).st_mode & 0o077 for folder in folders] == [0, 0]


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
