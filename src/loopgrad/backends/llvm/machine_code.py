"""LLVM text to machine code."""

from __future__ import annotations

from typing import NamedTuple

import llvmlite.binding as llvm

from ..loop_ir.target import Target, host

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

# The usual passes take minutes over a longer function, so it gets only the quickest.
MOST_LINES = 100_000


class Module(NamedTuple):
    text: str
    # Whether some innermost loop is the user's own, and so is left for LLVM to vectorise.
    has_scalar_loops: bool


def _machine(target: Target, level: int) -> llvm.TargetMachine:
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, level, jit=True
    )


def _parsed(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    parsed = llvm.parse_assembly(text, llvm.create_context())
    parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
    parsed.verify()
    return parsed


def _optimised(module: Module, target: Target) -> tuple[llvm.ModuleRef, llvm.TargetMachine]:
    """Array operations are vector code already, and run as fast after half of the passes."""
    is_huge = max(code.count("\n") for code in module.text.split("\ndefine ")) > MOST_LINES
    machine = _machine(target, 1 if is_huge else 2)
    parsed = _parsed(module.text, machine)
    options = llvm.create_pipeline_tuning_options(speed_level=2 if module.has_scalar_loops else 1)
    options.loop_vectorization = True
    options.slp_vectorization = options.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, options)
    if module.has_scalar_loops and not is_huge:
        builder.getModulePassManager().run(parsed, builder)
        return parsed, machine
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_dead_arg_elimination_pass()
    passes.add_post_order_function_attributes_pass()
    if is_huge:
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
    passes.run(parsed, builder)
    for function in () if is_huge else parsed.functions:
        if not function.is_declaration:
            # A builder serves for one run only.
            builder = llvm.create_pass_builder(machine, options)
            builder.getFunctionPassManager().run(function, builder)
    return parsed, machine


def assembly(module: Module, target: Target) -> str:
    """For any target, to be read rather than run."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    parsed, machine = _optimised(module, target)
    return machine.emit_assembly(parsed)


def object_code(module: Module, target: Target) -> bytes:
    parsed, machine = _optimised(module, target)
    parsed.verify()  # This raises, where making machine code of invalid IR would abort.
    return machine.emit_object(parsed)


def quick_object_code(text: str) -> bytes:
    """Compiles without optimising, in a few milliseconds.

    Not for code that selects between floats in arrays. With AVX but not AVX-512, LLVM 22 then folds
    the load of one number into a blend that reads 16 bytes.
    """
    machine = _machine(host(), 0)
    return machine.emit_object(_parsed(text, machine))


def engine_with(code: bytes) -> llvm.ExecutionEngine:
    """The code can be run for as long as the engine lives."""
    # The global context, since the collector might dispose of another one before its engine.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(host(), 0))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine
