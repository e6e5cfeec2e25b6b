# Needs only make and the Python of .python-version. Each target sets up what it needs in .venv.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
# Python compiles what it imports; most of PyTorch and TensorFlow never is.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile
SAMPLE := runs/sample

.PHONY: demo demo-picture demo-train test lint installs pins

demo: $(VENV)/.run
	$(BIN)/viref demo $(ARGS)

# The picture of the README and the docs, at three quarters of the size and in 256 colours.
demo-picture: $(VENV)/.run
	$(BIN)/viref demo --out runs/demo
	$(BIN)/python -c "from PIL import Image; picture = Image.open('runs/demo/found.png'); \
		picture.thumbnail((960, 960)); picture.quantize(method=2).save('docs/demo.png', optimize=True)"

# The main job, from track files to results.json, on made-up scenes.
demo-train: $(VENV)/.run
	$(BIN)/python -m tools.release.write_sample $(SAMPLE)/data
	$(BIN)/python -m viref_jax.main --config configs/boxes.py --workdir $(SAMPLE)/run --config.data.root=$(SAMPLE)/data \
		--config.train.steps=300 --config.train.check_every=100 $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.dev $(VENV)/numpy-types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PYTHONPATH=$(VENV)/numpy-types $(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# The wheel with the newest dependencies.
installs:
	.ci/installs $(ARGS)

# Brings requirements.txt in line with pyproject.toml. ARGS=--upgrade also moves the pins, within the bounds there.
pins: $(VENV)/.dev
	$(BIN)/uv pip compile pyproject.toml --universal --python-version $(VERSION) --quiet \
		--no-annotate --custom-compile-command "make pins" --output-file requirements.txt $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL) --requirement requirements.txt --editable .
	touch $@

$(VENV)/.dev: requirements-dev.txt $(VENV)/.run
	$(INSTALL) --requirement requirements-dev.txt
	touch $@

# With NumPy 2.6's types, mypy takes minutes on a single line of nested indexing. So it reads those of 2.5.
$(VENV)/numpy-types: | $(BIN)/python
	$(INSTALL) --no-deps --target $@ numpy==2.5.5
