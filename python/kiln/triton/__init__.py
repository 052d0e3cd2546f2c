"""Importing this makes Triton use kiln.

Without a GPU, or with KILN_DEVICE=emu:CHIP, kernels run on the emulator, on CPU tensors and NumPy
arrays. On a GPU, Triton keeps its driver, and KILN_DUMP and KILN_REPLACE apply.
"""

import warnings

try:
    import triton
except ModuleNotFoundError as error:
    if error.name != "triton":
        raise
    raise ImportError("kiln.triton needs Triton: pip install 'kiln-gpu[triton]'") from None

__all__: list[str] = []

_TESTED = "3.9"
_UNTESTED = f"kiln.triton is tested with Triton {_TESTED}, and this is Triton {triton.__version__}"

try:
    from ._hooks import install as _install

    _install()
except (ImportError, AttributeError, KeyError) as error:
    if triton.__version__.startswith(_TESTED + "."):
        raise
    raise ImportError(f"{_UNTESTED}, which does not fit: {error}") from error
if not triton.__version__.startswith(_TESTED + "."):
    warnings.warn(_UNTESTED, stacklevel=2)
