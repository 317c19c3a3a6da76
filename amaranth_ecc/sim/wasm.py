"""The simulator in WebAssembly, for a stranger's circuit. It can reach nothing but its own memory."""

import logging
import threading
import time
from pathlib import Path
from typing import Any

import wasmtime

from amaranth_ecc.errors import DesignError
from amaranth_ecc.sim.build import build_key, compile_source, write_source
from amaranth_ecc.toolchain.cache import cached_folder, digest
from amaranth_ecc.toolchain.netlist import Circuit
from amaranth_ecc.toolchain.yosys import ToolTimeout

log = logging.getLogger(__name__)

BUILD_SECONDS = 600
BUILD_MEMORY_BYTES = 4 << 30
RUN_SECONDS = 900  # From the start of a simulation, for all its calls together.
RUN_MEMORY_BYTES = 256 << 20
_TARGET = ["-target", "wasm32-wasi"]
_FLAGS = ["-mexec-model=reactor", "-Wl,-z,stack-size=8388608", "-o", "simulator.wasm"]


class WasmMachine:
    """The driver as a WebAssembly instance. No WASI is linked: whatever it imports is a trap."""

    def __init__(self, circuit: Circuit) -> None:
        def build(folder: Path) -> None:
            log.info("Compiling the simulator to WebAssembly")
            limits: Any = {"seconds": BUILD_SECONDS, "memory_bytes": BUILD_MEMORY_BYTES}
            write_source(circuit, folder, **limits)
            compile_source(folder, _TARGET, _FLAGS, **limits)

        entry = cached_folder("wasm", digest(build_key(circuit), _FLAGS), build)
        config = wasmtime.Config()
        config.epoch_interruption = True
        engine = wasmtime.Engine(config)
        module = wasmtime.Module.from_file(engine, entry / "simulator.wasm")
        self._store = wasmtime.Store(engine)
        self._store.set_limits(memory_size=RUN_MEMORY_BYTES)
        self._store.set_epoch_deadline(1)
        self._deadline = time.monotonic() + RUN_SECONDS
        self._alarm = threading.Timer(RUN_SECONDS, engine.increment_epoch)
        self._alarm.daemon = True
        self._alarm.start()

        linker = wasmtime.Linker(engine)
        linker.define_unknown_imports_as_traps(module)
        self._exports: Any = linker.instantiate(self._store, module).exports(self._store)
        self._memory: wasmtime.Memory = self._exports["memory"]
        self.call("_initialize")

    def __del__(self) -> None:
        if alarm := getattr(self, "_alarm", None):
            alarm.cancel()

    def call(self, function: str, *arguments: int) -> int:
        signed = [(argument + 2**31) % 2**32 - 2**31 for argument in arguments]
        try:
            return (self._exports[function](self._store, *signed) or 0) % 2**32
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            if time.monotonic() >= self._deadline:
                raise ToolTimeout(f"The simulation was stopped after {RUN_SECONDS:g} s") from None
            raise DesignError("The simulation ran out of memory, or crashed") from error

    def write(self, address: int, data: bytes) -> None:
        if data:
            self._memory.write(self._store, data, address)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._memory.read(self._store, address, address + size)) if size else b""
