"""Takes an accelerator's branches on any device, and counts its calls, transfers and shapes."""

from collections import defaultdict

import jax
import numpy as np

from viref_jax.runtime import accelerator


class Device:
    """Records what reaches the device. An array on the host that is passed to a jitted function is an upload."""

    def __init__(self, monkeypatch, jitted):
        """`jitted` names each module's functions."""
        monkeypatch.setattr(accelerator, "present", lambda: True)
        monkeypatch.setattr(accelerator, "memory", lambda: 16 << 30)
        self.events = []  # the names of calls, and "fetch"
        self.shapes = defaultdict(set)  # that each function is compiled for
        self.inputs = []  # the shapes of arrays uploaded by a call
        self.put = 0  # bytes uploaded to stay
        for module, names in jitted.items():
            for name in names:
                monkeypatch.setattr(module, name, self._recording(name, getattr(module, name)))
        put, get = jax.device_put, jax.device_get

        def counting_put(tree, *where, **how):
            self.put += sum(array.nbytes for array in jax.tree.leaves(tree))
            return put(tree, *where, **how)

        monkeypatch.setattr(jax, "device_put", counting_put)
        monkeypatch.setattr(jax, "device_get", lambda tree: self.events.append("fetch") or get(tree))

    def order(self, *names):
        return [event for event in self.events if event in names]

    def _recording(self, name, function):
        def record(*arguments, **static):
            leaves = jax.tree.leaves((arguments, static))
            self.events.append(name)
            self.shapes[name].add(tuple(str(jax.typeof(one)) if hasattr(one, "shape") else one for one in leaves))
            self.inputs += [one.shape for one in leaves if isinstance(one, np.ndarray)]
            return function(*arguments, **static)

        return record
