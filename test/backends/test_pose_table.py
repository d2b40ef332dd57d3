"""The poses that messages carry, against SciPy's rotations."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from unisim_ros.backends.pose_table import pose_table


@pytest.mark.parametrize("count", [0, 1, 255, 256, 257, 700])
def test_poses_are_the_positions_and_the_rotations_by_yaw_pitch_and_roll(count):
    numbers = np.random.default_rng(count).uniform(-7, 7, (count, 6))
    numbers[::3, 4], numbers[::2, 5] = 0, 0  # level ones among the tilted
    x, y, z, theta, roll, pitch = numbers.T
    table = pose_table(x, y[::-1], z.tolist(), theta, roll, pitch)
    assert table.shape == (count, 7)
    assert (table[:, :3] == np.column_stack((x, y[::-1], z))).all()
    if count:
        expected = Rotation.from_euler("ZYX", np.column_stack((theta, pitch, roll))).as_quat()
        signs = np.sign((table[:, 3:] * expected).sum(axis=1, keepdims=True))
        assert table[:, 3:] == pytest.approx(signs * expected, abs=1e-14)


def test_one_number_stands_for_a_whole_column():
    theta, same = np.linspace(-3, 3, 300), np.full(300, 0.4)
    table = pose_table(1, np.broadcast_to(2.0, 300), 3, theta, 0.4)
    assert (table == pose_table(same * 0 + 1, same * 5, same * 0 + 3, theta, same, same * 0)).all()
    assert pose_table(0, 0, 0, [0]).tolist() == [[0, 0, 0, 0, 0, 0, 1]]


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="3 poses has the shape"):
        pose_table([1, 2], 0, 0, [1, 2, 3])
