"""Reads code objects with AMD's own library."""

import ctypes
import ctypes.util

api = ctypes.CDLL(ctypes.util.find_library("amd_comgr"))
Handle = ctypes.c_uint64
EXECUTABLE, FATBIN = 0x8, 0x10


def call(name, *arguments):
    status = getattr(api, f"amd_comgr_{name}")(*arguments)
    assert status == 0, f"amd_comgr_{name} gave {status}"


def fetch(name, *arguments, kind=Handle):
    value = kind()
    call(name, *arguments, ctypes.byref(value))
    return value


def load(data, kind):
    handle = fetch("create_data", kind)
    call("set_data", handle, ctypes.c_size_t(len(data)), data)
    return handle


class Node:
    def __init__(self, handle):
        self.handle = handle

    def __getitem__(self, key):
        if isinstance(key, str):
            return Node(fetch("metadata_lookup", self.handle, key.encode()))
        if key >= fetch("get_metadata_list_size", self.handle, kind=ctypes.c_size_t).value:
            raise IndexError(key)
        return Node(fetch("index_list_metadata", self.handle, ctypes.c_size_t(key)))

    def __str__(self):
        size, text = ctypes.c_size_t(4096), ctypes.create_string_buffer(4096)
        call("get_metadata_string", self.handle, ctypes.byref(size), None)
        call("get_metadata_string", self.handle, ctypes.byref(size), text)
        return text.value.decode()


def metadata(code_object):
    return Node(fetch("get_data_metadata", load(code_object, EXECUTABLE)))


class Query(ctypes.Structure):
    _fields_ = (("isa", ctypes.c_char_p), ("size", ctypes.c_size_t), ("offset", ctypes.c_uint64))


def look_up(bundle, target):
    """The code object that the HIP runtime would take from a bundle."""
    query = Query(f"amdgcn-amd-amdhsa--{target}".encode())
    call("lookup_code_object", load(bundle, FATBIN), ctypes.byref(query), ctypes.c_size_t(1))
    return bundle[query.offset : query.offset + query.size]
