"""Where paths meet. Each merger builds on the one before: atoms, arrays, containers and heaps."""

from .atoms import OUTCOME, Fork, Side
from .heaps import Join
