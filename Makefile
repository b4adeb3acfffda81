# Every target sets up what it needs, under .venv/ and .tools/.

PYTHON_VERSION := $(file < .python-version)
VENV := .venv
BIN := $(VENV)/bin
GPU_VENV := .venv-gpu
TOOLS := $(CURDIR)/.tools
CUDA_OVERLAY := $(TOOLS)/cuda-overlay
WHEEL_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/litmine/wheels
export PATH := $(TOOLS)/bin:$(TOOLS)/seaweedfs/bin:$(TOOLS)/prometheus/usr/bin:$(PATH)

CONF ?= conf/cluster.toml
CLUSTER ?= .cluster
# Jobs run on the `make cluster-up` cluster, unless CONF or the environment sets an address.
CONFIGURED_ADDRESS = $(RAY_API_SERVER_ADDRESS)$(RAY_ADDRESS)$(LITMINE_SPARK_MASTER)$(shell grep -sE '^ *(ray_jobs|master) *=' $(CONF))
LITMINE = $(if $(CONFIGURED_ADDRESS),,$(if $(wildcard $(CLUSTER)/env),. $(abspath $(CLUSTER))/env &&)) $(BIN)/litmine
SET_FLAG = $(if $(SET),--set $(SET))

STAGES := corpus refresh parse pairs embed search-embeddings search-contexts train-ppi \
	train-method train-triage train-parser train-mentions mine
SUBMIT_TARGETS := $(STAGES:%=submit-%)
SETUP_TARGETS := chromium cuda fasttext java libreoffice prometheus seaweedfs strace uv

.PHONY: help install install-gpu demo lint test test-cuda bench starters lock cluster-up cluster-down \
	submit-pipeline status logs stop dashboard gpu-check $(SUBMIT_TARGETS) $(SETUP_TARGETS)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile
	@echo; echo "Targets that submit the stages of one command:"; echo $(SUBMIT_TARGETS) | fold -s -w 96 | sed 's/^/  /'

install: $(VENV)/.installed java ## Install litmine into .venv, with Horovod and gensim (a few minutes, once)

install-gpu: $(GPU_VENV)/.installed java ## Install it into .venv-gpu, with CUDA TensorFlow, NCCL and numba-cuda

demo: install ## Run the full pipeline on a synthetic sample
	$(BIN)/litmine demo --workers 2

lint: $(VENV)/.installed ## Check style, types and imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: install seaweedfs prometheus fasttext chromium libreoffice strace lint $(if $(ARGS),,test-cuda) ## Run the checks and all tests, against real Spark, Ray, Horovod, S3 and Chromium
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(or $(ARGS),-m "not cuda")

test-cuda: $(CUDA_OVERLAY)/.installed ## Run the tests that need numba-cuda, on a GPU or else on the PTX emulator
	$(CUDA_OVERLAY)/bin/python -m pytest --numprocesses 2 -m cuda $(ARGS)

bench: install fasttext ## Run the benchmarks against their baselines; ARGS="--full" for the sizes in the docs
	$(BIN)/python -m tests.benchmarks $(ARGS)

starters: install ## Retrain the bundled starter models; ARGS selects models by name
	$(BIN)/python -m infra.starters $(or $(LITMINE_TEST_DATA),../shared/data) $(ARGS)

LOCK = uv pip compile --quiet --no-header --no-annotate pyproject.toml --group build --group dev \
	--python-version $(PYTHON_VERSION) --python-platform x86_64-manylinux_2_36 \
	--no-emit-package gensim --no-emit-package horovod --extra gensim --extra horovod --extra spacy

# The GPU lock starts from the CPU lock's pins, and changes only those that CUDA requires.
lock: uv ## Regenerate the lock files after a change to pyproject.toml; ARGS="--upgrade"
	$(LOCK) --output-file requirements.lock $(ARGS)
	cp requirements.lock requirements-gpu.lock
	$(LOCK) --output-file requirements-gpu.lock --extra cuda --group gpu --no-emit-package tensorflow-cpu

cluster-up: install seaweedfs prometheus ## Start Spark, Ray, S3 and Prometheus on this machine's loopback
	@$(BIN)/python infra/cluster.py up $(CLUSTER)

cluster-down: $(VENV)/.installed ## Stop the processes that cluster-up started, and keep the bucket
	@$(BIN)/python infra/cluster.py down $(CLUSTER)

status: $(VENV)/.installed ## List the cluster's jobs
	@$(LITMINE) jobs status --conf $(CONF)

logs: $(VENV)/.installed ## Follow the log of the latest job, or of JOB
	@$(LITMINE) jobs logs $(JOB) --conf $(CONF)

stop: $(VENV)/.installed ## Stop the running job, or JOB
	@$(LITMINE) jobs stop $(JOB) --conf $(CONF)

dashboard: $(VENV)/.installed ## Open Ray's dashboard
	@$(LITMINE) jobs dashboard --conf $(CONF)

gpu-check: BIN := $(if $(wildcard $(GPU_VENV)/.installed),$(GPU_VENV)/bin,$(BIN))
gpu-check: $(VENV)/.installed ## Train a few steps on every GPU of the cluster, and print the scaling
	@$(LITMINE) gpu-check --conf $(CONF) $(ARGS)

submit-pipeline: $(VENV)/.installed ## Run CONF (conf/cluster.toml) on the cluster; SET="NAME=VALUE ..." ARGS="--out URI --no-wait"
	@$(LITMINE) submit $(CONF) $(SET_FLAG) $(ARGS)

$(SUBMIT_TARGETS): submit-%: $(VENV)/.installed
	@$(LITMINE) submit $(CONF) $* $(SET_FLAG) $(ARGS)

# Installs the lock file $<. $(1) is passed to the wheel builder.
define install_environment
	@infra/setup.sh compiler
	uv pip sync --compile-bytecode --python $(@D) $<
	$(@D)/bin/python -m infra.wheels "$(WHEEL_CACHE)" $(1)
	HATCH_BUILD_NO_HOOKS=true uv pip install --quiet --python $(@D) --no-deps --editable .
	@echo "Compiling the kernels that litmine mine uses"
	@directory=$$(mktemp -d) && echo "Mdm2 binds p53." > $$directory/a.txt \
		&& $(@D)/bin/litmine mine $$directory/a.txt --out $$directory/queue > /dev/null 2>&1; rm -r $$directory
	@touch $@
endef

# An environment of another Python version lacks this directory, and is replaced.
PYTHON_LIB := lib/python$(PYTHON_VERSION)
$(VENV)/$(PYTHON_LIB) $(GPU_VENV)/$(PYTHON_LIB): %/$(PYTHON_LIB): | uv
	uv venv --quiet --clear --python $(PYTHON_VERSION) $*

INSTALL_INPUTS := pyproject.toml $(wildcard infra/wheels/*.*)

$(VENV)/.installed: requirements.lock $(INSTALL_INPUTS) $(VENV)/$(PYTHON_LIB) | uv
	$(call install_environment)

$(GPU_VENV)/.installed: requirements-gpu.lock $(INSTALL_INPUTS) $(GPU_VENV)/$(PYTHON_LIB) | uv cuda
	$(call install_environment,--cuda $(TOOLS)/cuda)

# Holds numba-cuda and its older NumPy, and imports every other package from .venv.
$(CUDA_OVERLAY)/.installed: requirements-gpu.lock $(VENV)/.installed | uv
	uv venv --quiet --clear --python $(VENV) $(@D)
	uv pip install --quiet --compile-bytecode --python $(@D) --constraints $< "numba-cuda[cu12]"
	echo 'import site; site.addsitedir("$(abspath $(VENV))/$(PYTHON_LIB)/site-packages")' \
		> $(@D)/$(PYTHON_LIB)/site-packages/venv.pth
	@touch $@

cuda seaweedfs: uv
$(SETUP_TARGETS):
	@infra/setup.sh $@
