"""What a function that Python runs may do, as far as its name and its arguments tell."""

from __future__ import annotations

import enum
import re
from collections.abc import Sequence
from types import CellType
from typing import Any


class Nature(enum.Enum):
    COMPUTES = "gives a result that its arguments decide"
    READS = "reads files"
    REPORTS = "tells people something, or asks the time"
    WRITES = "writes files, or changes a setting"
    CHANGES = "may change the objects that it is given, or draw"
    UNKNOWN = "may run any code, and change whatever it can reach"


_NUMERICAL = "numpy|scipy"
_TABLES = "pandas|polars|xarray"
_CHANGEABLE = f"{_NUMERICAL}|{_TABLES}|list|dict|set"
# Their objects never change.
_VALUES = "re|datetime|zoneinfo|fractions|decimal|str|bytes|range|slice|frozenset|int|float"
_ASKING = """__(r?(add|sub|mul|matmul|truediv|pow)|neg|abs|eq|ne|[lg][te]|getitem|len|contains
    |bool|float|int|index|str|repr|format|array)__"""
_CHANGING = r"__(set|del)\w+ | __i(add|sub|mul|\w+div|mod|pow|and|or|xor|matmul)__"

# By a function's public name, in which `:` comes before a method's own. The first match decides.
_RULES = {
    Nature.REPORTS: rf"""
        (?!logging\.getLogger)(logging|time|pprint|matplotlib|tqdm|traceback|gc|warnings)\..*
        | numpy\.(testing\..*|info)
        | datetime\.\w+:(now|utcnow|today) | ({_TABLES}).*:(info|now|today|plot|hist)""",
    Nature.READS: rf"""
        numpy\.(load|loadtxt|genfromtxt|fromfile|fromregex) | scipy\.io.*\.(load|read|mmread)\w*
        | ({_TABLES}).*\.(read|load)_\w+ | glob\.glob | posix\.(listdir|getcwd|stat)
        | os\.(getenv|_Environ:(get|__getitem__|__contains__))
        | (generic|posix)path\.(exists|is(file|dir)|getsize|abspath|realpath|expanduser)
        | pathlib\.\w+:(exists|is_(file|dir)|read_(text|bytes)|resolve|stat)""",
    Nature.WRITES: rf"""
        numpy\.(save\w*|\w+:(tofile|dump)|set_printoptions) | scipy\.io.*\.(save|write|mmwrite)\w*
        | scipy\.sparse\.save_npz | io\.\w+:(write|writelines|flush|close)
        | ({_TABLES}).*:(write_\w+|sink_\w+|to_(csv|parquet|pickle|json|excel|hdf|netcdf|zarr
            |feather|stata|orc|xml|html|latex|markdown|string|clipboard))
        | os\.makedirs | posix\.(mkdir|remove|unlink|rename|replace) | shutil\..*
        | pathlib\.\w+:(write_(text|bytes)|mkdir|touch|unlink)""",
    Nature.UNKNOWN: rf"""
        scipy\.io\..* | re\..*finditer | decimal\.\w*[cC]ontext.* | .*:__(enter|exit|next)__
        | numpy.*\.(seterr\w*|setbufsize|errstate|printoptions|\w*memmap|nditer|nested_iters
            |set_bit_generator)
        | ({_TABLES}).*[.:](eval|\w+_option|option_context|to_sql|(open|scan)_\w+|close)""",
    Nature.CHANGES: rf"""
        ({_CHANGEABLE}).*:({_CHANGING}) | ({_NUMERICAL})\..*(rand|rvs|qmc).*
        | ({_TABLES}).*:(insert\w*|pop|update|extend|append|sample|shuffle|isetitem|\w+_in_place
            |replace_column)""",
    Nature.COMPUTES: rf"""
        ({_NUMERICAL})\.[\w.]+ | ({_TABLES}|{_VALUES})([.:].*)? | pathlib\.\w+
        | ({_NUMERICAL}|pathlib)\..*:({_ASKING}|__call__|to\w+|as\w+|(log)?(p[dm]f|cdf|sf)|ppf|isf
            |freeze|mean|std|var|sum|min|max|dot|diagonal|transpose|copy|solve|query\w*|with_\w+)
        | (list|dict|tuple|set):({_ASKING}|get|count|index)
        | (math|cmath|statistics|textwrap|string|unicodedata|calendar|posixpath)\.\w+
        | json\.(loads|dumps) | logging\.getLogger | struct\.(pack|unpack|calcsize)""",
}
_PATTERNS = {nature: re.compile(rule, re.VERBOSE) for nature, rule in _RULES.items()}
_INERT = re.compile(rf"{_NUMERICAL}|{_TABLES}|{_VALUES}|pathlib|dateutil|pytz")


def nature_of(name: str, objects: Sequence[Any], is_in_place: bool) -> Nature:
    """`objects` are the real ones that it is given, and the functions."""
    otherwise = Nature.CHANGES if re.match(rf"({_CHANGEABLE})[.:]", name) else Nature.UNKNOWN
    found = next((x for x, rule in _PATTERNS.items() if rule.fullmatch(name)), otherwise)
    if found in (Nature.REPORTS, Nature.WRITES, Nature.UNKNOWN):
        return found
    if not all(map(is_inert, objects)):
        return Nature.UNKNOWN
    return Nature.CHANGES if is_in_place or any(map(_draws, objects)) else found


def _draws(x: Any) -> bool:
    return type(x).__module__.startswith("numpy.random")


def is_inert(x: Any) -> bool:
    """Whether a library can use it without running the user's code, or using it up."""
    kind = type(x)
    if hasattr(x, "__next__"):
        return False
    if isinstance(x, type | CellType) or (callable(x) and kind.__module__ == "builtins"):
        home = getattr(x, "__globals__", {}).get("__name__") or getattr(x, "__module__", None)
        return str(home) == "builtins" or bool(_INERT.fullmatch(str(home).partition(".")[0]))
    package = kind.__module__.partition(".")[0].lstrip("_")
    return package == "builtins" or bool(_INERT.fullmatch(package))


def is_numerical(name: str) -> bool:
    return bool(re.match(rf"({_NUMERICAL})\.", name))
