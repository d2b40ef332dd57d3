"""Central differences, against which gradients are checked."""

import numpy as np


def central(loss, values, step=1e-6):
    """The derivative of `loss` by each entry of `values`. The loss may have an axis of its own."""
    values, slopes = np.array(values, float), []
    for place in np.ndindex(values.shape):
        nudge = np.zeros(values.shape)
        nudge[place] = step
        slopes.append((loss(values + nudge) - loss(values - nudge)) / (2 * step))
    return np.reshape(slopes, (*values.shape, *np.shape(slopes[0])))


def assert_close(found, expected, what=""):
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6, err_msg=what)
