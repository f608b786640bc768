"""CCVAE's bounds, recomputed with torch.distributions."""

import pytest
import torch
from support import ONE, FixedBatches, assert_terms, ready
from torch.distributions import Categorical, Normal, kl_divergence


def test_the_bounds_and_their_gradients(draws):
    method, data = ready("ccvae", kl_weight=2, labelled_weight=0.3, alpha=5, draws=7)
    b = FixedBatches(data, 3, 4)
    terms, noises = method.eval().loss(b, ONE), draws[-3:]

    x = torch.cat([b.x, b.u])
    q_c, q_s = (Normal(q.mean, (q.log_var / 2).exp()) for q in method.posteriors(x))
    z_c, z_s = q_c.loc + q_c.scale * noises[0], q_s.loc + q_s.scale * noises[1]
    log_p_x = -method.likelihood.nll(method.decoder(torch.cat([z_c, z_s], 1)), method.pixels(x))
    log_p_y = -torch.tensor(10.0).log()

    def log_q_y(z, y):
        return Categorical(logits=method.classify_z(z)).log_prob(torch.as_tensor(y))

    def bound(i, y, z_classified):
        p_c = Normal(method.class_means[y], (method.class_log_vars[y] / 2).exp())
        of_class = p_c.log_prob(z_c[i]).sum() + q_c.entropy()[i].sum() - log_q_y(z_classified, y)
        return log_p_x[i] + 2 * (of_class - kl_divergence(q_s, Normal(0, 1))[i].sum())

    labelled, classified = [], []
    for i, y in enumerate(b.y):
        q_y_x = log_q_y(q_c.loc[i] + q_c.scale[i] * noises[2][:, i], y).exp().mean()
        w = (log_q_y(z_c[i], y).exp() / q_y_x).item()
        labelled.append(w * bound(i, y, z_c[i].detach()) + log_p_y)
        classified.append(q_y_x.log())
    unlabelled = [
        log_q_y(z_c[i], y).exp() * (bound(i, y, z_c[i]) + 2 * log_p_y)
        for i in range(3, 7)
        for y in range(10)
    ]
    expected = {
        "labelled_bound": -0.3 * sum(labelled) / 3,
        "unlabelled_bound": -sum(unlabelled) / 4,
        "cross_entropy": -5 * sum(classified) / 3,
    }
    assert_terms(terms, expected)

    weights = [method.encoder.head.weight, method.classify_z.weight, method.class_means]
    for name, term in terms.items():
        ours, theirs = (
            torch.autograd.grad(t, weights, retain_graph=True, materialize_grads=True)
            for t in (term, expected[name])
        )
        torch.testing.assert_close(ours, theirs, rtol=1e-2, atol=1e-3)


@pytest.mark.parametrize("conditional", [True, False])
def test_the_control_gives_every_class_one_prior(conditional):
    method, _ = ready("ccvae", scale=0.02, conditional_prior=conditional)
    assert [bool(part.any()) for part in method.priors()] == [conditional] * 2
