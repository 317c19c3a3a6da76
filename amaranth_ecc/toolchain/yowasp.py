"""A script that runs one YoWASP tool: ``yowasp.py PACKAGE FUNCTION [ARGUMENT…]``.

It gives the tool deeper stacks, and on Linux asks for huge pages. Placing and routing chase pointers all
over the tool's memory, and give the same result sooner.
"""

import ctypes
import mmap
import re
import sys
import threading
from importlib import import_module
from pathlib import Path

from wasmtime import Config, Engine, Instance, Linker, Memory, Module, Store

RESERVED_BYTES = 1 << 32  # wasmtime reserves a 32-bit memory's whole address space.
STACK_BYTES = 2 << 20  # The most that wasmtime allows. Yosys recurses along carry chains.
STACK_PAGES = 127  # Of 64 KiB. So many that wasmtime's limit comes first, and stops the tool cleanly.

# A module's memory section, up to its first global: the pointer of a stack that is one page deep.
SMALL_STACK = re.compile(rb"(?s)\x05\x03\x01\x00.(.{,16}?)\x06(..)(.\x7f\x01\x41)\x80\x80\x04\x0b")


def deepen_stack() -> None:
    construct = Engine.__init__

    def with_stack(engine: Engine, config: Config) -> None:
        config.max_wasm_stack = STACK_BYTES
        construct(engine, config)

    setattr(Engine, construct.__name__, with_stack)
    threading.stack_size(4 * STACK_BYTES)


def move_stack(module: bytes) -> bytes:
    """nextpnr's ``module``, with its stack in new pages above its data. No instruction changes.

    It is linked with 64 KiB for its local variables, which timing a path of some 500 bits overflows.
    """

    def number(value: int, length: int) -> bytes:
        return bytes(value >> 7 * place & 0x7F | 0x80 * (place < length - 1) for place in range(length))

    def moved(match: re.Match[bytes]) -> bytes:
        between, (low, high), first_global = match.groups()
        memory = b"\x05\x03\x01\x00" + number(STACK_PAGES, 1)
        size = number((low & 0x7F | high << 7) + 1, 2)
        return memory + between + b"\x06" + size + first_global + number(STACK_PAGES << 16, 4) + b"\x0b"

    return SMALL_STACK.sub(moved, module, count=1)


def move_stack_on_loading() -> None:
    read = Path.read_bytes

    def with_moved_stack(path: Path) -> bytes:
        return move_stack(read(path)) if path.suffix == ".wasm" else read(path)

    setattr(Path, read.__name__, with_moved_stack)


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
    if function.startswith("run_nextpnr"):
        move_stack_on_loading()
    if hasattr(mmap, "MADV_HUGEPAGE"):
        ask_for_huge_pages()
    sys.exit(getattr(import_module(package), function)(arguments))
