# RUN: %python %s
"""A forked child can use an emulated device, whatever the parent's threads were doing."""

import array
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import kiln
from kilntest import case, ir_kernel

SOURCE = ir_kernel("store i32 7, ptr addrspace(1) %p")


@case
def a_child_finds_the_device_free():
    device = kiln.Device("emu:gfx942", jobs=2)
    kernel, stop = device.load(SOURCE)["k"], threading.Event()

    def keep_doing(work):
        while not stop.is_set():
            work()

    def launch(grid):
        result = array.array("i", [0])
        kernel[grid, 64](result)
        return result[0]

    chores = (lambda: launch(5000), lambda: launch(1), lambda: device.load(SOURCE))
    with ThreadPoolExecutor(len(chores)) as pool:
        running = [pool.submit(keep_doing, chore) for chore in chores]
        try:
            for _ in range(30):
                if (pid := os.fork()) == 0:
                    signal.alarm(60)
                    os._exit(launch(1) if device.load(SOURCE)["k"] else 1)
                assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
        finally:
            stop.set()
        for chore in running:
            chore.result()
