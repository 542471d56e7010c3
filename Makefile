BIN := .venv/bin
READY := .venv/.ready
CORES ?= 2
MEASURED ?= results/measured
PYTEST = $(BIN)/pytest -n $(CORES) --dist loadfile

.PHONY: run check test test-all test-long lint publish peers pins

run: $(READY)
	$(BIN)/bayesbench run --suite quick --cores $(CORES)

check: $(READY)
	$(BIN)/bayesbench run --suite quick --cores $(CORES) -- score
	$(BIN)/bayesbench check results/baseline results/quick

test: lint
	$(PYTEST) -m "not slow and not long"

test-all: test
	$(PYTEST) -m "slow and not long"

test-long: $(READY)
	$(PYTEST) -m long

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow

# It takes hours, and times what it runs, so run nothing else meanwhile. Some gold standards of
# posteriordb time out, which fails that run. The last step refuses a run that did not finish.
publish: $(READY)
	@test -d "$(POSTERIORDB)" || { echo "Set POSTERIORDB to the clone that docs/cases.md names."; exit 2; }
	rm -f $(foreach part,working everyday large calibration first,$(MEASURED)/$(part)/*.csv)
	$(BIN)/python -m benchmarks working --csv $(MEASURED)/working
	$(BIN)/python -m benchmarks everyday --csv $(MEASURED)/everyday
	$(BIN)/python -m benchmarks large --csv $(MEASURED)/large
	$(BIN)/python -m benchmarks calibration --seeds 1 --csv $(MEASURED)/calibration
	$(BIN)/python -m benchmarks first --csv $(MEASURED)/first
	-$(BIN)/bayesbench run --config config/publish/posteriordb.yaml --out $(MEASURED)/posteriordb --cores $(CORES)
	$(BIN)/bayesbench run --config config/publish/full.yaml --out $(MEASURED)/full --cores $(CORES)
	$(BIN)/bayesbench run --config config/curves.yaml --out $(MEASURED)/curves --cores $(CORES)
	$(BIN)/python -m benchmarks.publish $(MEASURED)

# pymc-extras holds PyMC below the pinned version, so its methods get an environment of their own.
peers: .venv-peers/.ready
	.venv-peers/bin/bayesbench run --config config/peers.yaml --out results/peers --cores $(CORES)

.venv-peers/.ready: $(READY)
	$(BIN)/uv venv --quiet --allow-existing --python 3.13 .venv-peers
	grep -v -i -E '^(pymc|pytensor|numba|llvmlite|numpy|bambi)==' requirements.txt > .venv-peers/pins.txt
	$(BIN)/uv pip install --quiet --python .venv-peers --compile-bytecode \
		-c .venv-peers/pins.txt -e '.[peers,data]' pytest
	touch $@

pins: $(READY)
	$(BIN)/uv pip compile pyproject.toml --extra bambi --extra data --extra samplers --extra slurm --extra dev \
		--universal --python-version 3.13 \
		--no-header --no-annotate --quiet -o requirements.txt

# uv is run rather than looked for, because a pyenv shim can be on PATH and still fail.
$(READY): requirements.txt pyproject.toml
	set -e; uv=uv; \
	if ! uv --version >/dev/null 2>&1; then \
		uv=.uv/bin/uv; \
		test -x $$uv || { (cd / && python3 -m venv "$(CURDIR)/.uv") && .uv/bin/pip install --quiet uv; }; \
	fi; \
	$$uv venv --quiet --allow-existing --python 3.13 .venv; \
	$$uv pip install --quiet --python .venv --compile-bytecode -r requirements.txt; \
	$$uv pip install --quiet --python .venv --no-deps -e .
	touch $@
