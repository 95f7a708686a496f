from dataclasses import replace

import numpy as np
import pytest
import torch

from fairmodel.learning.feri import TaskWeights, limit_coefficients
from fairmodel.learning.fitting import Fitting, Problem
from fairmodel.learning.network import head_logits, trunk_features
from fairmodel.learning.optimisers import Adam
from fairmodel.learning.parameters import TORCH, torch_batch
from fairmodel.learning.plan import check_training
from fairmodel.learning.presets import PRESETS
from fairmodel.learning.settings import TrainingSettings
from tests.fairmodel.learning.tables import make_dataset, make_frame

BOTH = np.array([True, True])


def make_fitting(preset, model):
    dataset = make_dataset(make_frame(200))
    plan = check_training(dataset, TrainingSettings(attributes=("sex",)))
    return Fitting(Problem.encode(dataset, plan, binned=False), preset, model, 0)


def task_losses(fitting, values):
    problem, tensors = fitting.problem, fitting.parameters.tensors(values)
    rows = problem.plan.split.train
    batch = torch_batch(problem.encoded, rows, problem.device)
    logits = head_logits(
        tensors, trunk_features(tensors, fitting.preset.architecture, batch, TORCH), TORCH
    )
    y, task = torch.tensor(problem.y[rows]).float(), problem.plan.tasks.of_row[rows, 0]
    loss = torch.nn.functional.binary_cross_entropy_with_logits
    return torch.stack([loss(logits[task == m, m], y[task == m]) for m in range(2)])


def test_a_case_worked_by_hand():
    weights = TaskWeights(2, rate=0.1, gamma=0.01, adam=False)
    # z = (1/2, 1/2) and D = (0.8, 0.4), so r = 1.875 and z / (D r) = (1/3, 2/3).
    assert weights.coefficients(np.array([0.8, 0.4]), BOTH) == pytest.approx([1 / 3, 2 / 3])
    # The first loss halves: e = (ln 2, 0) and delta = (1, -1) ln 2 / 4.
    weights.update(np.array([0.8, 0.4]), np.array([0.4, 0.4]), BOTH)
    assert weights.logits == pytest.approx([-0.01732868, 0.01732868])
    assert weights.coefficients(np.array([0.4, 0.4]), BOTH) == pytest.approx([0.4913365, 0.5086635])
    # With no improvement, only gamma acts: w shrinks by 0.1 * 0.01.
    weights.update(np.array([0.4, 0.4]), np.array([0.4, 0.4]), BOTH)
    assert weights.logits == pytest.approx([-0.01731135, 0.01731135])


@pytest.mark.parametrize("start_scale", [1, 4], ids=["small gradient", "clipped gradient"])
def test_the_published_preset_follows_algorithm_1_line_by_line(small_published, start_scale):
    preset = replace(small_published, feri_rate=0.9, feri_gamma=0.05)
    fitting = make_fitting(preset, "feri")
    fitting.parameters.values.detach().mul_(start_scale)
    theta, w = fitting.parameters.values.detach().clone(), torch.zeros(2)
    trained, norms = fitting.parameters.speeds > 0, []
    for _ in range(4):
        theta.requires_grad_()
        delta = task_losses(fitting, theta) + 1e-8
        z = w.softmax(0)
        r = (z / delta).sum().detach()
        gradient = torch.autograd.grad(delta.log() @ (z / r), theta)[0] * trained
        norms.append(gradient.norm())
        theta = theta.detach() - preset.learning_rate * gradient / max(1, gradient.norm())
        improvement = delta.detach().log() - (task_losses(fitting, theta) + 1e-8).log()
        jacobian = torch.autograd.functional.jacobian(lambda v: v.softmax(0), w)
        w = w - preset.feri_rate * (jacobian.T @ improvement + preset.feri_gamma * w)

        list(fitting.step(fitting.problem.plan.split.train))

        torch.testing.assert_close(fitting.parameters.values.detach(), theta, atol=2e-5, rtol=0)
        assert fitting.task_weights.logits == pytest.approx(w.numpy(), abs=2e-5)
    assert (norms[0] > 1) == (start_scale > 1)
    assert w.abs().min() > 2e-4


def test_the_baseline_descends_the_mean_of_the_task_losses_however_rows_are_divided(
    small_published,
):
    fitting = make_fitting(small_published, "baseline")
    fitting.piece_rows = 17
    theta = fitting.parameters.values.detach().clone().requires_grad_()
    gradient = torch.autograd.grad(task_losses(fitting, theta).mean(), theta)[0]
    list(fitting.step(fitting.problem.plan.split.train))
    expected = theta - small_published.learning_rate * gradient * (fitting.parameters.speeds > 0)
    torch.testing.assert_close(fitting.parameters.values, expected, atol=1e-6, rtol=0)


def test_dropout_noise_is_not_mistaken_for_improvement():
    fitting = make_fitting(replace(PRESETS["default"], learning_rate=0.0, dropout=0.5), "feri")
    seen = []
    fitting.task_weights.update = lambda before, after, present: seen.append((before, after))
    list(fitting.step(fitting.problem.plan.split.train))
    assert seen[0][0] == pytest.approx(seen[0][1], abs=1e-7)


def test_a_group_absent_from_a_batch_has_no_weight_and_no_update():
    weights = TaskWeights(3, rate=0.025, gamma=0.1, adam=True)
    weights.update(np.array([0.7, 0.6, 0.5]), np.array([0.6, 0.6, 0.3]), np.ones(3, bool))
    kept, present = weights.logits.copy(), np.array([True, True, False])
    weights.update(np.array([0.7, 0.6, 0]), np.array([0.6, 0.6, 0]), present)
    assert weights.coefficients(np.array([0.5, 0.5, 0]), present)[2] == 0
    assert weights.logits[2] == kept[2]
    assert (weights.logits[:2] != kept[:2]).all()


def test_a_tiny_memorised_group_cannot_take_the_weight():
    held = limit_coefficients(np.array([0.001, 0.999]), np.array([9970, 30]), limit=2)
    assert held == pytest.approx([0.4985 / 0.5045, 0.006 / 0.5045])


def test_adam_takes_the_steps_of_its_definition():
    values = torch.tensor([1.0, -2.0], dtype=torch.float64)
    optimiser = Adam(values, rate=0.1, decay=0.5)
    expected, mean, square = np.array([1.0, -2.0]), 0, 0
    for step, gradient in enumerate(np.array([[0.3, -1.0], [0.1, 2.0], [-0.2, 0.5]]), 1):
        optimiser.step(torch.tensor(gradient))
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        unbiased = mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
        expected = 0.95 * expected - 0.1 * unbiased
    assert values.numpy() == pytest.approx(expected)
