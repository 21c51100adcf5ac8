"""The statements that the `cpu` back end makes of a function, for tests of their structure."""

import loopgrad as lg
from loopgrad.backends.complex_pairs import real_form
from loopgrad.backends.cpu import compiling
from loopgrad.backends.cpu.lower.lowering import lower
from loopgrad.backends.loop_ir import target
from loopgrad.backends.loop_ir.statements import For, walk_statements


def statements(function, *args, scheduled=True):
    program = real_form(lg.jit(function).lower(*args).program)
    return list(
        walk_statements((compiling.plan_for if scheduled else lower)(program, target.host()).body)
    )


def in_loops(found):
    return [inner for s in found if isinstance(s, For) for inner in walk_statements(s.body)]
