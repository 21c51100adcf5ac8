"""Python source to IR, by interpreting the syntax tree on values that may be known only later.

Read `values.py` first, then `tracing.py`. Each of these imports only from those before it:

    syntax/  values.py  registry.py  inputs/  state/  arrays/  containers/  linked/  host/  control/
    encoded/  objects/  operators/  outputs/  functions/  interp/  kinds/  tracing.py

The files of `encoded/` that only take a value apart are beneath `containers/`.
"""

from .host.notices import HostCallWarning
from .inputs.parameters import Symbolic
from .inputs.signatures import Key, Leaves, Read, describe_call
from .outputs.write_backs import write_back_after
from .state.strategy import Restart
from .state.trace import TextIsRead
from .tracing import Traced, trace_call
from .values import Transformation, Transformed
