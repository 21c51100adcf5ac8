"""Processes as people have them: in containers, with threads, and with other builds of SciPy."""

import ctypes
import pwd
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import agrees, slope_agrees, wave

import loopgrad as lg
from loopgrad.backends.cpu import building
from loopgrad.backends.cpu.runtime import c_api, linking, system
from loopgrad.backends.llvm import machine_code


def draw(rng, out):
    for i in range(len(out)):
        out[i] = rng.random()


@pytest.mark.parametrize("bits", [np.random.MT19937, np.random.PCG64])
def test_threads_that_share_a_generator_get_each_of_its_numbers_once(bits, backend, calls_python):
    rng, compiled = np.random.Generator(bits(1)), lg.jit(draw, backend=backend)
    drawn = np.empty((12, 200_000 if backend == "cpu" else 200))

    def fill(row):
        compiled(rng, drawn[row]) if row % 3 else rng.random(out=drawn[row])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(len(drawn))))
    wanted = np.random.Generator(bits(1)).random(drawn.size)
    np.testing.assert_array_equal(np.sort(drawn, None), np.sort(wanted))


def test_a_long_run_of_draws_lets_other_threads_draw():
    @lg.jit
    def until_told(rng, flags):
        flags[0] = 1
        while not flags[1] and rng.random() < 2:
            flags[2] += rng.normal()

    rng, flags = np.random.default_rng(0), np.array([0.0, 1, 0])
    until_told(rng, flags)
    flags[:] = 0
    thread = threading.Thread(target=until_told, args=(rng, flags), daemon=True)
    thread.start()
    while not flags[0] and not flags[2]:
        thread.join(0.05)
    flags[1] = 1 + rng.random()
    thread.join(30)
    assert not thread.is_alive()


DAEMON = """
import threading, time, numpy as np, loopgrad as lg
@lg.jit
def f(x, n):
    for _ in range(n):
        x = np.tanh(x @ x)
    return x
x = f(np.random.rand(300, 300), 1)
threading.Thread(target=f, args=(x, 10**9), daemon=True).start()
time.sleep(0.2)
"""


def test_the_process_exits_while_a_daemon_thread_multiplies(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    for _ in range(3):
        subprocess.run([sys.executable, "-c", DAEMON], check=True, timeout=60)


def test_a_user_with_no_home_folder(monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "LOOPGRAD_CACHE_DIR", "LOOPGRAD_CACHE_MB"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    agrees(lambda x: x * 17, wave(3))


def test_a_blas_with_64_bit_ints(monkeypatch):
    @ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 13)
    def dgemm(*places):
        seen.append([ctypes.c_int64.from_address(places[i]).value for i in (2, 3, 4, 7, 9, 12)])

    seen, address = [], ctypes.cast(dgemm, ctypes.c_void_p).value
    monkeypatch.setattr(c_api, "function_address", lambda *_: address)
    lg.jit(lambda a, b: a @ b + 17)(wave(310, 320), wave(320, 330))
    assert seen == [[330, 310, 320, 330, 320, 330]]


def test_a_memory_map_does_not_count_against_the_limit(tmp_path):
    free = ctypes.CFUNCTYPE(ctypes.c_int64)(linking.address_of("free_memory"))
    limit = ctypes.c_int64.from_address(linking.address_of("memory_limit"))
    earlier, limit.value = limit.value, 0
    try:
        before = free()
        mapped = np.memmap(tmp_path / "data", np.uint8, "w+", shape=2**27)
        assert not mapped[::4096].any() and before - free() < 2**24
    finally:
        limit.value = earlier


@pytest.mark.parametrize(
    ("line", "files", "cores"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, [2]),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, [1]),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_a_quota_is_read_in_either_version(line, files, cores, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": line, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(system.core_quotas(tmp_path)) == cores


QUOTA = """
import ctypes, numpy as np, loopgrad as lg
from loopgrad.backends.cpu.runtime import linking, system
system.core_quotas = lambda: [1]
lg.jit(np.sin)(np.ones(10**6))
assert ctypes.c_int64.from_address(linking.address_of("started")).value == 0
"""


def test_a_quota_of_one_core_starts_no_thread():
    subprocess.run([sys.executable, "-c", QUOTA], check=True)


def test_a_limit_that_cannot_be_read_is_none(tmp_path):
    (tmp_path / "sys/fs/cgroup/memory.max").mkdir(parents=True)
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/\n")
    assert list(system.memory_limits(tmp_path)) == []


def test_a_huge_function_is_right_with_few_passes(monkeypatch):
    monkeypatch.setattr(machine_code, "MOST_LINES", 0)
    monkeypatch.setattr(building, "_recent", {})
    slope_agrees(lambda x: sum(np.sin(x[i:]).max() for i in range(len(x))), wave(40))
