"""Sample calls of the library, which library/test_library.py holds to NumPy's results.

A sample is a function of these arguments. It returns many calls, since each sample costs one
compilation. To test a new function, add a call to the sample that it fits, or add a sample.

    A     floats, 4 by 5        ints  6 integers of both signs
    v     5 floats              k     the int 2, known only at run time
    S     floats, 3 by 4 by 4
"""

SMOOTH, VALUES, COMPLEX, FAILING = [], [], [], []


def values(sample):
    """Its results, and its writes to its arguments, are compared."""
    VALUES.append(sample)
    return sample


def smooth(sample):
    """Its gradient by `A` is checked as well as its values."""
    SMOOTH.append(sample)
    return values(sample)


def complex_values(sample):
    """It is compared with `A`, `v` and `S` made complex."""
    COMPLEX.append(sample)
    return sample


def failing(*expressions):
    """Each raises an exception, and must raise the same class when compiled."""
    FAILING.extend(expressions)
