"""A script that runs one YoWASP tool: ``yowasp.py PACKAGE FUNCTION [ARGUMENT…]``.

It gives the tool a deeper stack, and on Linux asks for huge pages. Placing and routing chase pointers all
over the tool's memory, and give the same result sooner.
"""

import ctypes
import mmap
import sys
import threading
from importlib import import_module

from wasmtime import Config, Engine, Instance, Linker, Memory, Module, Store

RESERVED_BYTES = 1 << 32  # wasmtime reserves a 32-bit memory's whole address space.
STACK_BYTES = 2 << 20  # The most that wasmtime allows. Yosys recurses along carry chains.


def deepen_stack() -> None:
    construct = Engine.__init__

    def with_stack(engine: Engine, config: Config) -> None:
        config.max_wasm_stack = STACK_BYTES
        construct(engine, config)

    setattr(Engine, construct.__name__, with_stack)
    threading.stack_size(4 * STACK_BYTES)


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
    deepen_stack()
    if hasattr(mmap, "MADV_HUGEPAGE"):
        ask_for_huge_pages()
    sys.exit(getattr(import_module(package), function)(arguments))
