"""LLVM text to machine code."""

from __future__ import annotations

import ctypes
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
from llvmlite.binding import ffi

from ..loop_ir.target import Target, host
from .units import Effort, Unit

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

# The usual passes take minutes over a longer unit, so it gets only the quickest.
MOST_LINES = 100_000
# Each takes a millisecond to make, and serves one thread at a time.
_idle: dict[Target, list[llvm.TargetMachine]] = defaultdict(list)


def _unlocked(name: str) -> Any:
    """llvmlite lets one thread into LLVM at a time. LLVM asks only for a context for each."""
    return getattr(ffi.lib, f"LLVMPY_{name}")._cfn


def _machine(target: Target, level: int) -> llvm.TargetMachine:
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, level, jit=True
    )


def _parsed(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    parsed = llvm.parse_assembly(text, llvm.create_context())
    parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
    parsed.verify()
    return parsed


def _optimised(unit: Unit, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    effort = Effort.LEAST if unit.text.count("\n") > MOST_LINES else unit.effort
    parsed = _parsed(unit.text, machine)
    options = llvm.create_pipeline_tuning_options(speed_level=2 if effort is Effort.MOST else 1)
    options.loop_vectorization = True
    options.slp_vectorization = options.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, options)
    if effort is Effort.MOST:
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.add_dead_arg_elimination_pass()
        passes.add_post_order_function_attributes_pass()
    if effort is Effort.LEAST:
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
    _unlocked("RunNewModulePassManager")(passes, parsed, builder)
    for function in parsed.functions if effort is Effort.SOME else ():
        if not function.is_declaration:
            # A builder serves for one run only.
            builder = llvm.create_pass_builder(machine, options)
            passes = builder.getFunctionPassManager()
            _unlocked("RunNewFunctionPassManager")(passes, function, builder)
    return parsed


def assembly(units: Sequence[Unit], target: Target) -> str:
    """For any target, to be read rather than run."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = _machine(target, 2)
    return "\n".join(machine.emit_assembly(_optimised(unit, machine)) for unit in units)


def object_code(unit: Unit, target: Target) -> bytes:
    """Several threads may be here at once."""
    try:
        machine = _idle[target].pop()
    except IndexError:
        machine = _machine(target, 2)
    parsed = _optimised(unit, machine)
    parsed.verify()  # This raises, where making machine code of invalid IR would abort.
    with ffi.OutputString() as problem:
        if not (buffer := _unlocked("TargetMachineEmitToMemory")(machine, parsed, 1, problem)):
            raise RuntimeError(str(problem))
    start, size = ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer)
    code = ctypes.string_at(start, size)
    ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)
    _idle[target].append(machine)
    return code


def quick_object_code(text: str) -> bytes:
    """Compiles without optimising, in a few milliseconds.

    Not for code that selects between floats in arrays. With AVX but not AVX-512, LLVM 22 then folds
    the load of one number into a blend that reads 16 bytes.
    """
    machine = _machine(host(), 0)
    return machine.emit_object(_parsed(text, machine))


def engine_with(*objects: bytes) -> llvm.ExecutionEngine:
    """The code can be run for as long as the engine lives."""
    # The global context, since the collector might dispose of another one before its engine.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(host(), 0))
    for code in objects:
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine
