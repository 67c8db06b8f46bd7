import numpy as np
import pytest
from gymnasium import spaces

from ecorl_ma.core.masks import allows, mask_size, sample_allowed


@pytest.mark.parametrize(
    ("space", "mask", "allowed"),
    [
        (spaces.Discrete(3, start=-1), [1, 0, 1], {(-1,), (1,)}),
        (spaces.MultiDiscrete([2, 3], start=[0, 7]), [0, 1, 1, 0, 1], {(1, 7), (1, 9)}),
        (spaces.MultiBinary(2), [1, 1, 0, 1], {(0, 1), (1, 1)}),
    ],
)
def test_a_mask_allows_and_draws_exactly_its_actions(space, mask, allowed):
    space.seed(0)
    mask = np.int8(mask)
    assert mask_size(space) == len(mask)
    drawn = [sample_allowed(space, mask) for _ in range(60)]
    assert all(action in space for action in drawn)
    assert {tuple(np.ravel(action)) for action in drawn} == allowed
    for action in (space.sample() for _ in range(60)):
        assert allows(space, mask, action) == (tuple(np.ravel(action)) in allowed)
