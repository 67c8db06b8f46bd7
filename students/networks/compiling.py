"""How the students' kernels are compiled."""

from typing import Any

import numpy as np

from ecorl_ma.plugins import compiled_with

Array = np.ndarray
Record = Any  # one element of a structured array

# The kernels allocate nothing, so they do without numba's reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
compiled = compiled_with(**_OPTIONS)
inlined = compiled_with(**_OPTIONS, forceinline=True)
internal = compiled_with(**_OPTIONS, no_cpython_wrapper=True)
"""For what only compiled code calls, which then compiles sooner."""
internal_inlined = compiled_with(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)
