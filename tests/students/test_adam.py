import numpy as np
import pytest

from students.networks.adam import gradient_norm


@pytest.mark.parametrize("size", [1.0, 1e30])
def test_a_finite_gradient_has_a_finite_norm(size):
    assert gradient_norm(np.array([3, 4], np.float32) * size) == pytest.approx(5 * size)
