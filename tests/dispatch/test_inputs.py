"""Arrays as users hold them."""

import array
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import agrees, assert_same, wave
from workloads import smooth

import loopgrad as lg


def unaligned(A):
    return np.frombuffer(bytearray(b"\0" + A.tobytes()), offset=1).reshape(A.shape)


@pytest.mark.parametrize(
    "hold",
    [
        np.asfortranarray,
        lambda A: np.repeat(A, 2, 1)[:, ::2],
        lambda A: A[::-1].copy()[::-1],
        lambda A: A.astype(">f8"),
        unaligned,
    ],
)
def test_any_layout(hold, backend):
    def f(A):
        A[1:] += A[:-1]
        A.ravel()[0] = 7.0
        A.reshape(-1, 2)[1] = 8.0
        return A @ A.T, A[:, 1], A.reshape(-1)

    ours, theirs = hold(wave(5, 6)), hold(wave(5, 6))
    got, want = lg.jit(f, backend=backend)(ours), f(theirs)
    for x, y in zip((ours, *got), (theirs, *want), strict=True):
        np.testing.assert_allclose(x, y)
        assert np.shares_memory(x, ours) == np.shares_memory(y, theirs)


def test_read_only_arrays():
    x = np.broadcast_to(wave(3), (2, 3))
    assert_same(lg.jit(smooth)(x, 2), smooth(x, 2))

    def clear(x, steps):
        for _ in range(steps):
            x = x + 1
        x[0] = 0
        return x

    assert_same(lg.jit(clear)(x, 1), clear(x, 1))
    with pytest.raises(ValueError, match="read-only"):
        lg.jit(clear)(x, 0)


@pytest.mark.parametrize("x", [[1.0, 2.0, 3.0], wave(100).tolist(), list(range(50)), (1, 2.5)])
def test_lists(x):
    def f(x):
        total = 0.0
        for i in range(len(x)):
            total += x[i] * i
        return total, np.asarray(x) * 2, np.sin(x), x[-1]

    agrees(f, x)


def test_one_array_passed_twice():
    def f(x, y):
        x += 1
        return y * 2

    x = np.zeros(3)
    assert_same(lg.jit(f)(x, x), np.full(3, 2.0))
    both = np.zeros(6)
    assert_same(lg.jit(f)(both[::2], both[1::2]), np.zeros(3))


def test_zero_dimensional_arrays():
    def f(x, y):
        x += y
        return x, y[()], np.array(2.0), y * 2

    agrees(f, np.array(1.0), np.array(2.0))
    agrees(lambda x, k: (f(x, k), np.arange(k)[k - 1]), np.array(1), np.array(2))


def test_empty_and_memory_mapped_arrays(tmp_path):
    def f(A):
        A *= 2
        return A.sum(0), A.T @ A

    agrees(f, np.zeros((0, 3)))
    np.save(file := tmp_path / "A.npy", wave(4, 3))
    assert_same(lg.jit(f)(np.load(file, mmap_mode="r+")), f(wave(4, 3)))
    assert_same(np.load(file), 2 * wave(4, 3))
    with pytest.raises(ValueError, match="read-only"):
        lg.jit(f)(np.load(file, mmap_mode="r"))


def test_more_elements_than_32_bits_count():
    """Pages that are never written take no memory."""

    def f(x):
        x[-1] += 1
        return np.argmax(x[2**31 - 8 :]), x[:: 2**20].sum(), x.reshape(-1, 8)[-1, -1], len(x)

    x = np.zeros(2**31 + 8, np.uint8)
    x[2**31] = 5
    assert lg.jit(f)(x) == (8, 5, 1, 2**31 + 8)


class Offering:
    def __init__(self, data):
        self.data, self.gain = data, 3.0

    def __array__(self, dtype=None, copy=None):
        return self.data


class Sharing:
    def __init__(self, data):
        self.data = data

    def __dlpack__(self, **options):
        return self.data.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.data.__dlpack_device__()


class Described(Sharing):
    """It looks like JAX's array, but `np.asarray` would make one object of it."""

    def __init__(self, data):
        self.data, self.dtype, self.shape = data, data.dtype, data.shape


@pytest.mark.parametrize("hold", [Offering, Sharing, Described])
def test_objects_that_hand_over_an_array(hold):
    def f(x):
        return np.sum(x[1:] ** 2) * len(x) + x.std()

    for n in (3, 3, 3, 3, 4):
        assert_same(lg.value_and_grad(f)(hold(wave(n))), lg.value_and_grad(f)(wave(n)))
    x = np.ones(2)
    lg.jit(lambda x: np.asarray(x).fill(5))(hold(x))
    assert x.tolist() == [5, 5]


def test_an_array_that_cannot_leave_its_device_is_refused_by_name():
    class OnDevice(Described):
        def __dlpack__(self, **_):
            raise BufferError("Unsupported device")

    with pytest.raises(lg.CompileError, match="OnDevice cannot be taken as a NumPy array"):
        lg.jit(lambda x: np.sum(x))(OnDevice(wave(3)))


def test_such_an_object_keeps_its_attributes():
    assert_same(lg.jit(lambda x: np.sin(x) * x.gain)(Offering(wave(3))), np.sin(wave(3)) * 3)


class Making(Offering):
    def __array__(self, dtype=None, copy=None):
        return np.array([self.data]).reshape(-1)


class MakingAndIndexed(Making):
    def __getitem__(self, i):
        return self.data[i]


@dataclass
class Record:
    data: np.ndarray

    def __array__(self, dtype=None, copy=None):
        return self.data


class Homogeneous(namedtuple("Homogeneous", "data")):
    def __array__(self, dtype=None, copy=None):
        return np.append(self.data, 1.0)


def packed_field(x):
    records = np.zeros(len(x), [("id", "i4"), ("x", "f8")])
    records["x"] = x
    return records["x"]


@pytest.mark.parametrize("convert", [np.asarray, np.asanyarray, np.ravel, np.atleast_1d])
@pytest.mark.parametrize(
    "hold", [Offering, Making, MakingAndIndexed, Record, Homogeneous, lambda x: array.array("d", x)]
)
def test_a_write_reaches_an_object_only_if_it_shares_its_array(hold, convert):
    def f(x):
        total = 0.0
        for _ in range(20):
            y = convert(x)
            y += 1
            total += y.sum()
        return total, np.asarray(x) * 1

    assert_same(lg.jit(f, backend="reference")(hold(wave(3))), f(hold(wave(3))))


def test_one_class_may_share_its_array_in_one_call_and_make_it_in_the_next():
    class Either(Offering):
        def __array__(self, dtype=None, copy=None):
            return np.asarray(self.data)

    @lg.jit
    def f(x):
        np.asarray(x)[0] = 5
        return np.sum(x)

    for _ in range(4):
        assert (f(Either(np.ones(2))), f(Either([1.0, 1.0]))) == (6, 2)


def test_a_field_of_packed_records_is_not_taken_for_contiguous():
    def f(x):
        np.ravel(x)[0] = 5

    x = packed_field(np.ones(3))
    lg.jit(f)(x)
    assert x.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "convert", [lambda x: np.asarray(x, float), lambda x: x.astype("f8", copy=False)]
)
def test_converting_a_byte_swapped_array_copies_it(convert):
    def f(x):
        y = convert(x)
        y -= 1
        return y

    x = np.ones(2, ">f8")
    assert (lg.jit(f)(x).tolist(), x.tolist()) == ([0, 0], [1, 1])


class Bounded(Offering):
    def max(self, **_):
        return 1e9


class BoundedPair(namedtuple("BoundedPair", "data")):
    max = Bounded.max


def test_a_method_that_numpy_would_call_is_not_passed_over():
    with pytest.warns(lg.HostCallWarning, match="numpy.max"):
        assert lg.jit(lambda x: np.max(x))(Bounded(wave(3))) == 1e9
        assert lg.jit(lambda x: np.max(x))(BoundedPair(wave(3))) == 1e9
    assert lg.jit(lambda x: np.min(x))(Bounded(wave(3))) == wave(3).min()


class Labelled(Offering):
    """As a pandas Series, it has a sum of its own."""

    def sum(self, **_):
        return np.nansum(self.data)


def test_an_object_with_its_own_meaning_is_converted_only_when_asked():
    x = Labelled(np.array([1.0, np.nan]))
    assert np.isnan(lg.jit(lambda x: np.sum(np.asarray(x)))(x))
    with pytest.warns(lg.HostCallWarning, match="numpy.sum"):
        assert lg.jit(lambda x: np.sum(x))(x) == 1
    assert lg.jit(lambda x: np.sum(x))(array.array("d", [1, 2])) == 3


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("kind", [np.matrix, type("Readings", (np.ma.MaskedArray,), {})])
def test_a_subclass_is_refused_by_name(kind):
    with pytest.raises(lg.CompileError, match=kind.__name__):
        lg.jit(lambda x: x * x)(kind(wave(2, 2)))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: lg.Ragged(x, [0, 4]),
        lambda x: lg.Ragged.from_list([x]),
        lambda x: lg.ShardedArray.from_global(x, lg.Mesh({"i": 2}), lg.P("i")),
    ],
)
def test_our_own_containers_do_not_drop_a_mask(wrap):
    with pytest.raises(TypeError, match="MaskedArray"):
        wrap(np.ma.masked_less(wave(4), 0))


def test_a_subclass_of_a_numpy_number_keeps_its_arithmetic():
    class Angle(np.float64):
        def __mul__(self, factor):
            return 5.0

    assert lg.jit(lambda x: x * 2)(Angle(1)) == 5


def test_a_tensor_whose_negation_is_pending_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(lg.CompileError, match="resolve_neg"):
        lg.jit(lambda x: np.sum(x))(torch.tensor([1 + 2j]).conj().imag)


def test_torch_is_told_of_a_write_to_a_tensor():
    torch = pytest.importorskip("torch")

    def clear(x):
        x[0] = 0

    weights, data = torch.ones(3, requires_grad=True), torch.arange(1.0, 4)
    loss = (weights * data).sum()
    lg.jit(np.sum)(data)
    assert data._version == 0
    lg.jit(clear)(data)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    "f", [lambda a: a.ravel(), lambda a: a.reshape(-1), lambda a: a[1:].ravel()]
)
def test_earlier_shapes_do_not_decide_whether_a_strided_array_compiles(f):
    compiled, whole = lg.jit(f), wave(12, 12)
    for rows, columns in [(3, 4), (5, 6), (7, 8), (2, 5), (9, 12)]:
        part = whole[:rows, :columns]
        assert_same(compiled(part), f(part))
        assert np.shares_memory(compiled(part), whole) == np.shares_memory(f(part), whole)
