import os
import subprocess
import sys
import textwrap
import time

import jax
import jax.numpy as jnp
import numpy as np
import pymc as pm
import pytest

import bayesbench as bb
from bayesbench.core import cache, jax_scope

USERS_PROGRAM = """
    import multiprocessing, os, sys
    import jax, jax.numpy as jnp, numpy as np, pymc as pm
    import bayesbench as bb

    ours, theirs = sys.argv[1:]
    jax.config.update("jax_compilation_cache_dir", theirs)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_numpy_rank_promotion", "raise")
    own = lambda: jax.random.normal(jax.random.key(0), 3) / 3
    before, settings, entries = own(), dict(jax.config.values), set(os.listdir(theirs))

    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 1e9, 1.0), 1.0, observed=[1e9 + 1])
    fit = bb.approximate(model, "gauss_hermite")
    assert abs(fit.expect(lambda v: jnp.asarray(v["x"])) - 1e9 - 0.5) < 1e-4

    assert {name: jax.config.values[name] for name in settings} == settings
    assert set(os.listdir(theirs)) == entries
    assert own().dtype == np.float32 and (own() == before).all()
    kept = set(os.listdir(ours + "/jax"))
    assert any(name.endswith("-cache") for name in kept)
    jax.jit(lambda x: jnp.cos(x) * 7)(before)
    assert set(os.listdir(theirs)) > entries and set(os.listdir(ours + "/jax")) == kept

    # PyMC's own JAX route switches to 64 bits when it is first used, as it would have without us.
    assert model.compile_logp(mode="JAX")({"x": 1e9}).dtype == np.float64
    assert jax.config.jax_enable_x64

    # A forked child has lost JAX's threads, and would wait for them for ever.
    def in_child(_):
        with pm.Model() as other:
            pm.Gamma("x", 3, 1)
        try:
            bb.approximate(other)
        except bb.BayesBenchError as error:
            return str(error)

    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert "spawn" in pool.map_async(in_child, [0]).get(120)[0]
"""


@pytest.mark.slow
def test_a_fit_leaves_the_users_jax_as_it_was_and_a_forked_child_fails_at_once(tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    command = [sys.executable, "-c", textwrap.dedent(USERS_PROGRAM), ours, theirs]
    flags = {"BAYESBENCH_CACHE": str(ours), "PYTENSOR_FLAGS": "cxx="}
    done = subprocess.run(command, env=os.environ | flags, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_users_method_has_float64_and_may_use_arrays_from_outside():
    outside = jnp.ones(1)

    def method(target):
        assert jnp.zeros(1).dtype == np.float64
        return bb.Gaussian(outside * 1e-9 + jnp.ones(1) + target.jax_log_density(outside), [[1.0]])

    with pm.Model() as model:
        pm.Normal("x", pm.Data("centre", 1.0))
    mean = bb.approximate(model, method).summary().loc["x", "mean"]
    assert mean == pytest.approx(1 + 1e-9 - np.log(2 * np.pi) / 2, abs=1e-12)


def test_a_methods_own_compilation_is_not_charged_as_its_work():
    traced = []

    def slow_to_trace(x):
        started = time.process_time()
        sum(range(3_000_000))
        traced.append(time.process_time() - started)
        return x + 1

    def method(target):
        meter, mean = target.meter, jax.jit(slow_to_trace)(jnp.zeros(1))
        assert meter.parts["method"] >= traced[0]  # which `seconds` leaves out
        return bb.Gaussian(mean, [[1.0]])

    with pm.Model() as model:
        pm.Normal("x")
    plain = bb.approximate(model, lambda target: bb.Gaussian([1.0], [[1.0]]))
    assert bb.approximate(model, method).compile_seconds >= plain.compile_seconds + traced[0]


def test_the_disk_cache_stays_within_its_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(jax_scope, "LEAST_CACHED_SECONDS", 0)

    def stored_after(sizes):
        with jax_scope.jax_scope():
            for size in sizes:
                jax.jit(lambda x: jnp.sin(x) * 3)(np.ones(size))
        return sum(file.stat().st_size for file in tmp_path.glob("jax/*-cache"))

    limit = 3 * stored_after([1])
    monkeypatch.setattr(cache, "MOST_BYTES", limit)
    assert limit / 3 < stored_after(range(2, 12)) <= limit


@pytest.mark.filterwarnings("error")
def test_the_disk_cache_is_private_and_mends_a_damaged_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(jax_scope, "LEAST_CACHED_SECONDS", 0)
    (folder := tmp_path / "jax").mkdir(0o755)

    def compute():
        with jax_scope.jax_scope():
            return jax.jit(lambda x: jnp.sin(x) * 5)(np.ones(1)).item()

    compute()
    [entry] = folder.glob("*-cache")
    assert not (folder.stat().st_mode | entry.stat().st_mode) & 0o077
    entry.write_bytes(entry.read_bytes()[:100])
    assert compute() == pytest.approx(5 * np.sin(1))
    assert (mended := entry.stat()).st_size > 100
    compute()
    assert entry.stat().st_ino == mended.st_ino  # it was read, and not written again
