"""The wheel is whole, and the declared packages are those that the source imports."""

import ast
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def files_in(folder):
    return {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }


def names(requirements):
    return {canonicalize_name(Requirement(text).name) for text in requirements}


def test_the_wheel_has_the_configs_the_page_the_model_and_both_licences(tmp_path):
    pytest.importorskip("hatchling")
    # Without --wheel it builds the wheel from the source archive, and so checks that too.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = set(wheel.namelist())
        wheel.extractall(tmp_path / "installed")
    assert files_in("viref_jax") | {f"viref_jax/{name}" for name in files_in("configs")} <= packed
    assert {"viref_jax/configs/boxes.py", "viref_jax/models/shipped/model.json"} <= packed
    assert any(name.startswith("viref_jax/web/") and name.endswith(".html") for name in packed)
    assert {"LICENSE", "LICENSE-WEIGHTS"} <= {Path(name).name for name in packed if ".dist-info/" in name}
    use = "from viref_jax.training.config import *; from viref_jax.models.folder import load_model;"
    use += "load_config('boxes', {}); print(CONFIGS, load_model().folder)"
    used = subprocess.check_output([sys.executable, "-c", use], cwd=tmp_path / "installed", text=True)
    assert used.count(str(tmp_path / "installed")) == 2


def test_the_declared_packages_are_the_imported_ones():
    modules = set()
    for path in [*ROOT.glob("viref_jax/**/*.py"), *ROOT.glob("configs/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                modules |= {name.partition(".")[0] for name in imported}
    providers = packages_distributions()
    third_party = modules - sys.stdlib_module_names - {"viref_jax", "torch"}  # PyTorch is an extra
    imported = {canonicalize_name(providers[module][0]) for module in third_party}
    assert imported | {"python-multipart"} == names(PROJECT["dependencies"])  # Starlette imports that one for uploads


@pytest.mark.parametrize(
    ("file", "declared"),
    [
        ("requirements.txt", PROJECT["dependencies"]),
        ("requirements-dev.txt", PROJECT["optional-dependencies"]["test"] + PROJECT["optional-dependencies"]["dev"]),
    ],
)
def test_every_declared_package_is_pinned_within_its_bounds(file, declared):
    pins = [Requirement(line) for line in (ROOT / file).read_text().splitlines() if not line.startswith(("#", "-"))]
    for wanted in map(Requirement, declared):
        versions = [next(iter(pin.specifier)).version for pin in pins if names([pin.name]) == names([wanted.name])]
        assert versions, f"{wanted.name} is not in {file}"
        assert all(version in wanted.specifier for version in versions), wanted
