"""Checks the indices into arrays on the stack, which no guard page lies against."""

import re

_ARRAY = re.compile(r"(%\w+) = alloca \[(\d+) x ")
_ELEMENT = re.compile(r"(%\w+) = getelementptr \w+, ptr (%\w+), i64 (\S+)$")
_ACCESS = re.compile(r"(?:store|%\w+ = load) (?:<(\d+) x )?.*, ptr (%\w+)")
_CHECK = """
define internal void @check_index(i64 %index, i64 %last) {
  %is_low = icmp slt i64 %index, 0
  %is_high = icmp sgt i64 %index, %last
  %is_outside = or i1 %is_low, %is_high
  br i1 %is_outside, label %outside, label %inside
outside:
  call void @llvm.trap()
  unreachable
inside:
  ret void
}
"""


def checked(text):
    """The same LLVM text, but an unmasked load or store outside such an array kills the process."""
    lines, lengths, elements = [], {}, {}
    for line in text.splitlines():
        if line.startswith("define"):
            lengths, elements = {}, {}
        elif array := _ARRAY.match(line):
            lengths[array[1]] = int(array[2])
        elif (element := _ELEMENT.match(line)) and element[2] in lengths:
            elements[element[1]] = element[3], lengths[element[2]]
        elif (access := _ACCESS.match(line)) and access[2] in elements:
            index, length = elements[access[2]]
            lines.append(f"call void @check_index(i64 {index}, i64 {length - int(access[1] or 1)})")
        lines.append(line)
    return "\n".join(lines) + _CHECK
