"""The steps from a program to its executable."""

from __future__ import annotations

from dataclasses import replace

from ... import passes
from ...ir import Program
from ...transforms.batching.raising import raise_loops
from .. import Executable as AnyExecutable
from ..complex_pairs import on_pairs
from ..loop_ir import target
from ..loop_ir.statements import Plan
from .building import build
from .emit.emission import emit
from .lower.lowering import lower
from .prepare.deferring import defer_updates
from .prepare.generators import stack_generators
from .prepare.lanes import arrange_lanes
from .prepare.layouts import choose_layouts
from .prepare.preparation import prepare
from .prepare.row_blocks import in_row_blocks
from .prepare.shared_sums import share_sums
from .prepare.unrolling import unroll_short_loops
from .runtime.executable import Executable
from .schedule.scheduling import schedule


def plan_for(program: Program, machine: target.Target) -> Plan:
    body = passes.run(program.body, stack_generators, unroll_short_loops, raise_loops)
    body = arrange_lanes(body, machine)
    body = passes.run(body, defer_updates, choose_layouts, in_row_blocks, share_sums)
    body = prepare(body, machine, program.if_undefined)
    plan = lower(replace(program, body=body), machine)
    return replace(plan, body=schedule(plan.body, machine))


def compile_program(program: Program) -> AnyExecutable:
    return on_pairs(program, compile_real)


def compile_real(program: Program) -> Executable:
    return compile_plan(program, plan_for(program, target.host()))


def compile_plan(program: Program, plan: Plan) -> Executable:
    machine = target.host()
    units, interface = emit(plan, machine, if_too_large=program.if_too_large)
    return Executable(interface, build(units, machine))
