"""Compiles a kernel, prints its figures, and runs it on the emulator: no GPU is needed."""

from pathlib import Path

import kiln
import numpy

result = kiln.compile(Path(__file__).with_name("square.ll"), target="gfx942")
print(result)

values = numpy.arange(256, dtype=numpy.float32)
squares = numpy.empty_like(values)
kiln.Device("emu:gfx942").load(result)["square"][1, 256](squares, values)
print(squares[:4])
