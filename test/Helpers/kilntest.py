"""What the Python tests share. Each test file is a list of `@case` functions."""

import contextlib
import ctypes
import json
import os
import re
import struct
import subprocess
import time
from pathlib import Path

SOURCE, BUILD, WORKLOADS, INPUTS, CUDA, CURRENT_LIBS = (
    Path(os.environ[f"TEST_{name}"])
    for name in ("SOURCE", "BUILD", "WORKLOADS", "INPUTS", "CUDA", "CURRENT_LIBS")
)
CORPUS, CLANG_23 = (Path(os.environ[f"TEST_{name}"]) for name in ("CORPUS", "CLANG_23"))
SQUARE = SOURCE / "examples/square.ll"
# LLVM 22's peephole-opt gets this wrong.
MISCOMPILED = """kernel void k(global ulong2 *p, uint i) {
  global ulong2 *q = p + __builtin_amdgcn_workitem_id_x();
  if (!q[2].y) return;
  ulong2 v = q[0];
  v[i & 1] = q[1].x;
  q[0] = v % q[2];
}"""
# Assembles for longer than any test waits.
ENDLESS = ".rept 1000000000000\n.endr\ns_endpgm\n"


def case(test):
    """Runs a test at once, in a folder and with a cache of its own."""
    print("running", test.__name__, flush=True)
    start = Path.cwd()
    Path(test.__name__).mkdir()
    os.chdir(test.__name__)
    os.environ["KILN_CACHE_DIR"] = str(Path.cwd() / "cache")
    test()
    os.chdir(start)


def run(*words, status=0, **options):
    done = subprocess.run([str(w) for w in words], capture_output=True, text=True, **options)
    assert done.returncode == status, f"{words} gave {done.returncode}:\n{done.stderr}{done.stdout}"
    return done


def report(*words, **options):
    return json.loads(run("kiln", *words, "--json", **options).stdout)


def compiled(*words, **options):
    """The report of a compile's only module."""
    (module,) = report("compile", *words, **options)["modules"]
    return module


def savings(*words, **options):
    """What `--time` says about the work that a compile was spared, or why it was not."""
    done = run("kiln", "compile", *words, "--time", **options)
    return "\n".join(re.findall(r"^\S+ for \S+: (.*)", done.stdout + done.stderr, re.M))


def ir_kernel(body="", attributes="", parameters="ptr addrspace(1) %p", convention="amdgpu_kernel"):
    """The kernel `k`, whose body starts on line 2."""
    return f"define {convention} void @k({parameters}) {attributes} {{\n{body}\nret void\n}}\n"


def refusal(*words, status=1):
    """What a compile that has to fail says."""
    return run("kiln", "compile", *words, status=status).stderr


def result_of(*words, **options):
    """The numbers in the first buffer after `kiln run` with one thread."""
    printed = run("kiln", "run", "--grid=1", "--block=1", *words, **options).stdout
    return printed.splitlines()[0].split(" = ")[1].split()


def by_name(module):
    return {kernel["name"]: kernel for kernel in module["kernels"]}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def read(path):
    return Path(path).read_bytes()


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text, f"{old!r} is not in {path}"
    write(path, text.replace(old, new))


def sections(path):
    data = read(path)
    (start,), (count, names) = (
        struct.unpack_from("<Q", data, 40),
        struct.unpack_from("<HH", data, 60),
    )
    headers = [struct.unpack_from("<IIQQQQ", data, start + 64 * index) for index in range(count)]
    return {
        data[headers[names][4] + name :].split(b"\0", 1)[0].decode(): data[offset : offset + size]
        for name, _, _, _, offset, size in headers
    }


def code_of(path):
    code = {name: data for name, data in sections(path).items() if name.startswith(".text")}
    assert any(code.values()), f"{path} has no code"
    return code


def descriptors_of(path):
    """Each kernel's, but for the distance to its code. The file must have no other constants."""
    data = sections(path)[".rodata"]
    return [data[at : at + 16] + data[at + 24 : at + 64] for at in range(0, len(data), 64)]


def amd_targets():
    return re.findall(r"^gfx\S+", run("kiln", "targets").stdout, re.M)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.005)
    return value


def children(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            found += map(int, task.read_text().split())
        except OSError:  # The thread has ended.
            continue
    return found


def state_of(pid):
    """ "R" for running, "Z" for ended, and so on."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return "Z"


def busy_worker(parent):
    """Waits for a child that is well into a long job. An idle one, too, runs for moments."""

    def has_worked(pid):
        with contextlib.suppress(OSError):
            return int(Path(f"/proc/{pid}/stat").read_text().split()[13]) > 50

    return wait_until(lambda: next(filter(has_worked, children(parent)), None))


class Library:
    """A session of libkiln."""

    def __init__(self, **options):
        self.api = api = ctypes.CDLL(str(BUILD / "lib/libkiln.so"))
        for name in ("session_create", "request_create", "run", "result_get"):
            getattr(api, f"kiln_{name}").restype = ctypes.c_void_p
        for name in ("error", "report", "name"):
            getattr(api, f"kiln_result_{name}").restype = ctypes.c_char_p
        words = [word for pair in self.encoded(options) for word in pair]
        array = (ctypes.c_char_p * (len(words) + 1))(*words, None)
        self.session = ctypes.c_void_p(api.kiln_session_create(array))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.api.kiln_session_destroy(self.session)

    @staticmethod
    def encoded(options):
        return [(k.replace("_", "-").encode(), str(v).encode()) for k, v in options.items()]

    def request(self, source, **options):
        """`source` is a path, or the text itself."""
        request = ctypes.c_void_p(self.api.kiln_request_create(b"compile"))
        if isinstance(source, Path):
            self.api.kiln_request_add_file(request, bytes(source))
        else:
            data = source.encode()
            self.api.kiln_request_add_input(request, b"text", data, ctypes.c_size_t(len(data)))
        for key, value in self.encoded(options):
            self.api.kiln_request_set(request, key, value)
        return request

    def run(self, request):
        """The error, the report and the artifacts."""
        api, artifacts, size = self.api, {}, ctypes.c_size_t()
        result = ctypes.c_void_p(api.kiln_run(self.session, request))
        while name := api.kiln_result_name(result, ctypes.c_size_t(len(artifacts))):
            data = api.kiln_result_get(result, name, ctypes.byref(size))
            artifacts[name.decode()] = ctypes.string_at(data, size.value)
        error = api.kiln_result_error(result)
        outcome = error and error.decode(), json.loads(api.kiln_result_report(result)), artifacts
        api.kiln_result_destroy(result)
        api.kiln_request_destroy(request)
        return outcome

    def compile(self, source, **options):
        return self.run(self.request(source, **options))

    def binary(self, source, **options):
        error, _, artifacts = self.compile(source, **options)
        assert error is None, error
        (data,) = artifacts.values()
        return data
