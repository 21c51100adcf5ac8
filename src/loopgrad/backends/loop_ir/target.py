"""The processor that code is made for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    has_fma: bool
    # Whether masked loads and stores are cheap enough for the tails of loops. Under AVX2 they are
    # not on every maker's processors, and NEON has none.
    has_masks: bool

    @staticmethod
    def of(triple: str, cpu: str, features: str) -> Target:
        present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
        has_masks = {"avx512f", "avx512bw", "avx512vl"} <= present
        width = 64 if has_masks else 32 if "avx2" in present else 16
        return Target(
            triple, cpu, features, width, "fma" in present or "x86" not in triple, has_masks
        )


@cache
def host() -> Target:
    features = llvm.get_host_cpu_features().flatten()
    return Target.of(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)
