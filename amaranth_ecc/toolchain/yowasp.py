"""A script that runs one YoWASP tool: ``yowasp.py PACKAGE FUNCTION [ARGUMENT…]``.

On Linux it asks for huge pages. Placing and routing chase pointers all over the tool's memory, and give
the same result sooner.
"""

import ctypes
import mmap
import sys
from importlib import import_module

from wasmtime import Instance, Linker, Memory, Module, Store

RESERVED_BYTES = 1 << 32  # wasmtime reserves a 32-bit memory's whole address space.


def ask_for_huge_pages() -> None:
    instantiate = Linker.instantiate

    def with_advice(linker: Linker, store: Store, module: Module) -> Instance:
        instance = instantiate(linker, store, module)
        memory = instance.exports(store)["memory"]
        assert isinstance(memory, Memory)
        # A kernel without huge pages refuses, and nothing is lost.
        ctypes.CDLL(None).madvise(memory.data_ptr(store), ctypes.c_size_t(RESERVED_BYTES), mmap.MADV_HUGEPAGE)
        return instance

    setattr(Linker, instantiate.__name__, with_advice)


if __name__ == "__main__":
    package, function, *arguments = sys.argv[1:]
    if hasattr(mmap, "MADV_HUGEPAGE"):
        ask_for_huge_pages()
    sys.exit(getattr(import_module(package), function)(arguments))
