"""Writes seeded random programs from a grammar.

A grammar has a rule to a line, `name := this || that`, which indented lines continue. In a choice:

    $name       a choice of that rule. `$name1` is the same text wherever it recurs in one choice
    $window     a slice from one choice of `windows`, whose slices (split at ` ; `) have one length
    $next       the counter that a `head` of a loop binds, and `$counter` one that is bound
    $body       indented statements, and `\\n` a new line

Each program goes without a random share of the choices, so that the rare ones meet each other. The
first choice of a rule always stays, and ends the recursion of one that nests.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass

CONTROL = r"""
statement := $simple || $simple || $simple || $simple || $simple || $loop || $compound
compound := if $test:\n$body || if $test:\n$body\nelse:\n$body || $leaving || $leaving
    || if $test:\n$body\nelif $test:\n$body
leaving := if $test:\n    $exit
outside := k
returned := $scalar
windows := :
"""
# Each call spends some of the depth, so that one in a loop stays cheap.
_RECURSION = "if depth:\n    depth -= 1\n    s = helper(depth, OWN)"
_NESTING = {"scalar", "vector", "matrix", "test", "integer", "real"}
_NEW_WINDOWS = {"scalar", "simple", "test"}


def rules_of(text):
    lines = re.sub(r"\n +", " ", CONTROL + text).splitlines()
    pairs = (line.replace(r"\n", "\n").split(" := ", 1) for line in lines if line)
    return {name: choices.split(" || ") for name, choices in pairs}


@dataclass
class Dialect:
    """A kind of program. A variable `x` is first set by the rule `new_x`, unless it is a parameter.

    It is returned as `result_x`, adds `loss_x` to the loss, and goes to a helper as `passed_x`.
    """

    name: str
    rules: dict
    parameters: str
    # From a length, a small int and a seed.
    arguments: Callable
    # From the depth of the loops, and whether the back end is slow.
    lengths: Callable
    # If its results jump as its floats change, it has no derivatives, but its arithmetic is exact.
    is_smooth: bool = True
    # Words of the refusals that such programs can earn.
    refusals: tuple = ("memory",)
    # How many times as many statements as usual, for a kind whose statements are cheap.
    statements: int = 1
    # Whether no seed skips LLVM's optimiser.
    is_optimised: bool = False

    def variables_in(self, text):
        known = [*self.parameters.split(", "), *(x[4:] for x in self.rules if x[:4] == "new_")]
        words = set(re.findall(r"(?<![\w.\"])\w+", text))
        return [name for name in dict.fromkeys(known) if name in words]

    def own_variables(self, source):
        return self.variables_in(source.partition(f"def f({self.parameters}):")[2])

    def with_values(self, source, seed):
        """Some variables are left out, since dead ones are compiled differently."""
        names = [
            x for x in self.own_variables(source) if random.Random(f"{seed}{x}").random() < 0.8
        ]
        results = (self.rules.get(f"result_{name}", [name])[0] for name in names)
        return source.replace("RESULT", "(" + "".join(f"{x}, " for x in results) + ")")

    def with_loss(self, source):
        terms = (self.rules.get(f"loss_{name}", [""])[0] for name in self.own_variables(source))
        return source.replace("RESULT", " + ".join([*filter(None, terms), "M[0, 0].sum() * 0.5"]))


def _indented(text):
    return "    " + text.replace("\n", "\n    ")


class Writer:
    def __init__(self, dialect, seed):
        self.dialect, self.random = dialect, random.Random(seed)
        kept = self.random.choice([0.3, 0.5, 0.8])
        self.rules = {
            name: [first, *(x for x in rest if name == "statement" or self.random.random() < kept)]
            if name in _NESTING | {"simple", "compound", "head"}
            else [first, *rest]
            for name, (first, *rest) in dialect.rules.items()
        }
        self.counters, self.loops, self.depth, self.nesting = [], 0, 0, 0
        self.windows, self.result = [":"], "RESULT"
        # Most programs are short, which finds more for the time. A few are long.
        self.room = min(int(1.6 * dialect.statements * self.random.paretovariate(1.8)), 25)
        self.deepest_expression = self.random.choice([1, 1, 1, 2, 2, 3])

    def text(self, choice):
        fixed = {}

        def filled(match):
            if not match[2] or match[0] not in fixed:
                fixed[match[0]] = self.symbol(match[1])
            return fixed[match[0]]

        return re.sub(r"\$([A-Za-z_]+)(\d?)", filled, choice)

    def symbol(self, name):
        if name not in self.rules:
            return getattr(self, name)()
        windows, nests = self.windows, name in _NESTING
        if name in _NEW_WINDOWS:
            self.windows = self.symbol("windows").split(" ; ")
        is_last = nests and (self.nesting >= self.deepest_expression or self.random.random() < 0.2)
        self.nesting += nests
        text = self.text(self.rules[name][0] if is_last else self.random.choice(self.rules[name]))
        self.nesting -= nests
        self.windows = windows
        return text

    def window(self):
        return self.random.choice(self.windows)

    def counter(self):
        return self.random.choice(self.counters) if self.counters else self.symbol("outside")

    def innermost(self):
        return self.counters[-1] if self.counters else self.symbol("outside")

    def next_innermost(self):
        return self.counters[-2] if self.counters[1:] else self.symbol("outside")

    def next(self):
        return f"i{len(self.counters)}"

    def exit(self):
        return self.random.choice(
            ["break", "continue"] * 2 * self.loops + [f"return {self.result}"]
        )

    def loop(self, body=None):
        head, outer = self.symbol("head"), self.counters
        self.counters = [*outer, self.next()] if self.next() in head else outer
        self.loops += 1
        text = f"{head}\n{(body or self.body)()}"
        self.counters, self.loops = outer, self.loops - 1
        return text + (self.text("\nelse:\n    $simple") if self.random.random() < 0.05 else "")

    def steps(self):
        """The body of a loop whose head has bound the next counter."""
        outer, self.counters = self.counters, [*self.counters, self.next()]
        self.loops, self.room = self.loops + 1, self.room + 2
        text = self.body()
        self.counters, self.loops = outer, self.loops - 1
        return text

    def grid(self):
        """Two loops, the one directly inside the other."""
        return self.loop(lambda: _indented(self.loop()))

    def body(self):
        self.depth += 1
        lines = []
        while not lines or (self.room > 0 and self.random.random() < 0.55):
            lines.append(self.symbol("statement" if self.depth < 4 and self.room > 0 else "simple"))
            self.room -= 1
        self.depth -= 1
        return _indented("\n".join(lines))

    def helper(self):
        """Half of them call themselves, from anywhere in their bodies."""
        self.result, simple = self.symbol("returned"), self.rules["simple"]
        is_recursive = self.random.random() < 0.5
        if is_recursive:
            self.room += 1
            self.rules["simple"] = simple + [_RECURSION] * (1 + len(simple) // 2)
        body = f"{self.body()}\n    return {self.result}"
        names = self.dialect.variables_in(body)
        body = re.sub("OWN", lambda _: ", ".join(self.passed_on(x, names) for x in names), body)
        passed = [f"$passed_{name}" if f"passed_{name}" in self.rules else name for name in names]
        depth = ["k % 3 + 1"] * is_recursive
        call = f"s = helper({', '.join(depth + passed)})"
        self.rules["simple"] = simple + [call] * (1 + len(simple) // 2)
        self.result, self.room = "RESULT", max(self.room, 3)
        return f"def helper({', '.join(['depth'] * is_recursive + names)}):\n{body}\n"

    def passed_on(self, name, names):
        """What a helper that has only these variables may give itself for one of them."""
        text = self.symbol(f"passed_{name}") if f"passed_{name}" in self.rules else name
        return text if set(self.dialect.variables_in(text)) <= set(names) else name

    def program(self):
        """Its source, with `RESULT` for what it returns."""
        helper = self.helper() if self.random.random() < 0.3 else ""
        self.room += 1
        lines = [self.symbol("opening")]
        while self.room > 0:
            lines.insert(self.random.randint(0, len(lines)), self.symbol("statement"))
            self.room -= 1
        body, starts = "\n".join(lines), [x[4:] for x in self.rules if x.startswith("new_")]
        for name in reversed(starts):
            if name in self.dialect.variables_in(body):
                body = f"{name} = {self.symbol(f'new_{name}')}\n{body}"
        if "helper(" not in body:
            helper = ""
        head = self.symbol("preamble") + "\n" if "preamble" in self.rules else ""
        function = f"def f({self.dialect.parameters}):\n{_indented(body)}\n    return RESULT\n"
        return head + helper + function
