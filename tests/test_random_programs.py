import pytest
from random_programs import check_seed


@pytest.mark.parametrize("seed", range(16))
def test_values_and_derivatives_match_numpy(seed):
    assert check_seed(seed)
