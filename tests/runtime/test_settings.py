import os
import subprocess
import sys
from types import SimpleNamespace

from viref_jax.runtime import allocator

CONFIGURE = "from viref_jax.runtime.settings import configure_process; configure_process()\n"
COMPILE = "import jax; assert jax.jit(lambda x: x + 1)(1) == 2"


def python(code, home, **environment):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("JAX_", "EPATH_", "VIREF_"))}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "JAX_PLATFORMS": "cpu"}
    ended = subprocess.run([sys.executable, "-c", code], env=inherited | environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stderr


def test_a_process_on_its_own_is_set_up_without_jax(tmp_path):
    code = "import sys; from viref_jax.runtime import devices; devices.barrier('here')\n"
    python(CONFIGURE + code + "assert devices.share() == (0, 1) and 'jax' not in sys.modules", tmp_path)


def test_a_cluster_has_no_cache_that_only_its_first_host_would_fill(tmp_path):
    code = "import os; from viref_jax.runtime import devices; devices.start = lambda: None\n"
    code += CONFIGURE + "assert 'JAX_COMPILATION_CACHE_DIR' not in os.environ"
    python(code, tmp_path, VIREF_PROCESS="1/2", JAX_COORDINATOR_ADDRESS="127.0.0.1:1234")


def test_truncated_cache_entries_are_dropped_without_a_warning(tmp_path):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert not python("import sys; sys.dont_write_bytecode = True\n" + CONFIGURE + full_disk + COMPILE, tmp_path)
    assert not list(tmp_path.rglob("*-cache"))

    python(CONFIGURE + COMPILE, tmp_path)
    (entry,) = tmp_path.rglob("*lambda*-cache")
    entry.write_bytes(entry.read_bytes()[:100])
    assert not python(CONFIGURE + COMPILE, tmp_path)
    assert entry.stat().st_size > 100


def test_the_library_changes_no_global_setting(tmp_path):
    code = """
import logging, os, warnings, absl.logging, jax
jax.devices()
def settings():
    logs = logging.getLogger("absl").level, list(logging.root.handlers), warnings.showwarning
    return dict(jax.config.values), dict(os.environ), logs
before = settings()
import viref_jax
from viref_jax.models.folder import load_model, save_model
viref_jax.load()
save_model(load_model(), os.environ["HOME"])
assert settings() == before
"""
    python(code, tmp_path)


def test_the_allocator_is_left_alone_where_jax_may_use_an_accelerator(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(allocator.platform, "libc_ver", lambda: ("glibc", "2.36"))
    monkeypatch.setattr(allocator.ctypes, "CDLL", lambda _: SimpleNamespace(mallopt=lambda *each: calls.append(each)))
    (tmp_path / "jax_plugins").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    allocator.reuse_freed_memory()
    assert not calls
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    allocator.reuse_freed_memory()
    assert calls
