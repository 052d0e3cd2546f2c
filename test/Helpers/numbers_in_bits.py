"""Floating-point formats as NumPy arrays of their bits. ml_dtypes does the rounding."""

import ml_dtypes
import numpy as np


class Format:
    def __init__(self, dtype):
        self.dtype, facts = np.dtype(dtype), ml_dtypes.finfo(dtype)
        self.epsilon, self.largest, self.width = float(facts.eps), float(facts.max), facts.bits
        self.stored = np.dtype(f"u{self.dtype.itemsize}")

    def encode(self, values):
        return np.asarray(values).astype(self.dtype).view(self.stored)

    def decode(self, stored):
        return stored.view(self.dtype).astype(np.float64)


F32, F16, BF16 = Format(np.float32), Format(np.float16), Format(ml_dtypes.bfloat16)
FP8, BF8 = Format(ml_dtypes.float8_e4m3fn), Format(ml_dtypes.float8_e5m2)
FP8_FNUZ, BF8_FNUZ = Format(ml_dtypes.float8_e4m3fnuz), Format(ml_dtypes.float8_e5m2fnuz)
FP6, BF6 = Format(ml_dtypes.float6_e2m3fn), Format(ml_dtypes.float6_e3m2fn)
FP4 = Format(ml_dtypes.float4_e2m1fn)
