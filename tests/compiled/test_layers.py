"""Each compiled layer against torch's."""

import numpy as np
import pytest
import torch

from c2f_hf.compiled import layers
from c2f_hf.compiled.weights import Linear


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 5, 50])
@pytest.mark.parametrize("units", [1, 7, 8, 21])
@pytest.mark.parametrize("width", [1, 6, 64, 75])
def test_linear_at_sizes_that_fill_no_block(rows, units, width):
    torch.manual_seed(0)
    inputs, weight, bias = torch.randn(rows, width), torch.randn(units, width), torch.randn(units)
    outputs = layers.linear(Linear(weight.numpy(), bias.numpy()), inputs.numpy())
    np.testing.assert_allclose(outputs, inputs.double() @ weight.double().T + bias, atol=2e-5)


def test_tanh_over_its_whole_range():
    extremes = [-np.inf, -1e30, 1e30, np.inf, np.nan]
    inputs = np.array([[*np.linspace(-60, 60, 20_001), *extremes]], np.float32)
    np.testing.assert_allclose(layers.tanh(inputs.copy()), np.tanh(inputs), atol=3e-7)


@pytest.mark.parametrize("scale", [1, 30, 1e9])
def test_log_softmax_of_small_and_huge_scores(scale):
    scores = scale * torch.randn(100, generator=torch.manual_seed(0))
    expected = scores.double().log_softmax(0)
    np.testing.assert_allclose(layers.log_softmax(scores.numpy()), expected, rtol=1e-6, atol=1e-6)
