"""libkiln and AMD's comgr, called in this process."""

import ctypes
import os
import re
from pathlib import Path

from harness import ROOT
from kiln._library import api, word_array


class Kiln:
    """One session of the C API, without the work that the Python package adds to a call."""

    def __init__(self, options: dict[str, str]) -> None:
        self.session = api().session_create(word_array([*options.items()]))

    def compile(self, source: bytes) -> None:
        library = api()
        request = library.request_create(b"compile")
        library.request_add_input(request, b"bench", source, len(source))
        result = library.run(self.session, request)
        if error := library.result_error(result):
            raise RuntimeError(error.decode())
        library.result_destroy(result)
        library.request_destroy(request)

    def close(self) -> None:
        api().session_destroy(self.session)


def worker_memory() -> tuple[float, float]:
    """The present and the peak MB of this process's one worker."""
    (pid,) = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    status = Path(f"/proc/{pid}/status").read_text()
    sizes = dict(re.findall(r"(VmRSS|VmHWM):\s+(\d+) kB", status))
    return int(sizes["VmRSS"]) / 1024, int(sizes["VmHWM"]) / 1024


class Comgr:
    """Compiles LLVM IR to a code object, as HIP's run-time compiler does."""

    PREFIX = ROOT / ".deps" / "comgr"

    def __init__(self, chip: str, options: list[str]) -> None:
        self.api = ctypes.CDLL(str(self.PREFIX / "lib" / "libamd_comgr.so"))
        header = (self.PREFIX / "include" / "amd_comgr" / "amd_comgr.h").read_text()
        self.constants = {
            name: int(value, 16) for name, value in re.findall(r"AMD_COMGR_(\w+) = (0x\w+)", header)
        }
        self.chip = chip
        self.options = [option.encode() for option in options]

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.api, f"amd_comgr_{name}")(*arguments) != 0:
            raise RuntimeError(f"amd_comgr_{name} failed")

    def create(self, what: str, *arguments: object) -> ctypes.c_uint64:
        handle = ctypes.c_uint64()
        self.call(f"create_{what}", *arguments, ctypes.byref(handle))
        return handle

    def act(self, action: str, options: list[bytes], inputs: ctypes.c_uint64) -> ctypes.c_uint64:
        info, outputs = self.create("action_info"), self.create("data_set")
        self.call("action_info_set_isa_name", info, f"amdgcn-amd-amdhsa--{self.chip}".encode())
        array = (ctypes.c_char_p * len(options))(*options)
        self.call("action_info_set_option_list", info, array, ctypes.c_size_t(len(options)))
        self.call("do_action", self.constants[f"ACTION_{action}"], info, inputs, outputs)
        self.call("destroy_action_info", info)
        self.call("destroy_data_set", inputs)
        return outputs

    def compile(self, source: bytes) -> None:
        data, inputs = self.create("data", self.constants["DATA_KIND_BC"]), self.create("data_set")
        self.call("set_data", data, ctypes.c_size_t(len(source)), source)
        self.call("set_data_name", data, b"kernel.ll")
        self.call("data_set_add", inputs, data)
        self.call("release_data", data)
        objects = self.act("CODEGEN_BC_TO_RELOCATABLE", self.options, inputs)
        self.call("destroy_data_set", self.act("LINK_RELOCATABLE_TO_EXECUTABLE", [], objects))


def for_older_llvm(source: str) -> bytes:
    """Removes from LLVM 22's IR what comgr's LLVM cannot parse."""
    newer = r"target datalayout.*|nocreateundeforpoison|captures\(\w+\)|range\(i32 [^)]*\)|samesign"
    return re.sub(newer, "", source).replace("inbounds nuw", "inbounds").encode()
