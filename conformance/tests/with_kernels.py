"""Import this to make every audit use Numba's kernels: `pytest -p with_kernels`."""

from ensemble_conformance.verification import acceleration, kernels

acceleration.kernels = kernels
