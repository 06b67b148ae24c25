"""Compile every CUDA kernel, for the arguments that the back end really gives it, with no GPU.

Prints JSON: for each kernel, the PTX instructions that touch float64.
"""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from numba import cuda, typeof
from numba.cuda import dispatcher

from plenovol.backends import cuda as backend
from plenovol.backends.parity import disagreement, tiny_scene
from plenovol.volume import Volume


class HostArray(np.ndarray):
    def copy_to_device(self, source):
        self[...] = source

    def copy_to_host(self):
        return np.array(self)


launches = {}


def record(kernel, blocks, threads, *arguments):
    launches[kernel.py_func, tuple(map(typeof, arguments))] = None


backend._allocate = lambda shape, dtype: np.zeros(shape, dtype).view(HostArray)
backend._launch = record
# Compiling a callee asks the device for its compute capability.
dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
integers = tiny_scene()
for scene in (integers, replace(integers, volume=Volume(integers.volume.data + 0.5))):
    assert disagreement(backend.CudaBackend(), backend.CudaBackend(), scene) is None


def with_a_bare_literal(array):
    array[0] *= 0.1


record(SimpleNamespace(py_func=with_a_bare_literal), 1, 1, np.zeros(1, np.float32))
found = {}
for function, signature in launches:
    ptx, _ = cuda.compile_ptx(function, signature, cc=(9, 0))
    found.setdefault(function.__name__, []).extend(re.findall(r"^\s*(\w[\w.]*\.f64[\w.]*)\s", ptx, re.MULTILINE))
print(json.dumps(found))
