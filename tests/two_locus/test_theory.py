from fractions import Fraction

import numpy as np
import pytest

from support import two_locus as tl
from support.core.errors import InputError


def close(found, expected, rtol=1e-9):
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-12)


def test_constant_size(reference):
    table = reference("constant")
    at = {"rho": table.rho, "age": table.t}
    close(tl.probability_uncoupled(**at), table.p_uncoupled)
    close(tl.length_covariance(**at), table.cov_length)
    close(tl.length_correlation(**at), table.corr_length)
    close(tl.difference_covariance(**at, theta=0.4), 0.2**2 * table.cov_length)
    close(tl.difference_correlation(**at, theta=0.4), table.corr_pi)
    close(tl.joint_ld(**at), table.sigma_t2)
    close(tl.joint_ld(**at, variant="published"), table.sigma_t2_reversed)


def test_divergence(reference):
    table = reference("divergence")
    at = {"age": table.t, "divergence": table.t_div}
    close(tl.mean_length(**at), table.mean_length)
    close(tl.length_correlation(rho=table.rho, **at), table.corr_length)
    close(tl.difference_correlation(rho=table.rho, theta=0.4, **at), table.corr_pi)


def test_first_coalescence(reference):
    table = reference("first_coalescence")
    at = {"panel_size": table.K, "age": table.t}
    close(tl.panel_ancestors(**at), table.mean_lineages, 1e-8)
    close(tl.first_coalescence(**at), table.mean_t_star, 1e-8)
    close(tl.panel_ancestors(**at, approximate=True), table.approx_lineages, 1e-8)
    close(tl.first_coalescence(**at, approximate=True), table.approx_t_star, 1e-8)
    assert tl.panel_ancestors(panel_size=10**6, age=[0, 1e300]) == pytest.approx([10**6, 1])


@pytest.mark.parametrize("power", [8, 20, 100])
def test_large_values_keep_their_relative_accuracy(power):
    rho = Fraction(10**power)
    limit = (8 * rho + 36) / ((rho + 2) * (rho**2 + 13 * rho + 18))
    found = tl.length_correlation(rho=float(rho), age=1e300)
    assert found == pytest.approx(float(limit), rel=1e-12, abs=0)
    ohta_kimura = (rho + 10) / (rho**2 + 13 * rho + 22)
    assert tl.joint_ld(rho=float(rho), age=0) == pytest.approx(float(ohta_kimura), rel=1e-12, abs=0)


@pytest.mark.filterwarnings("error")
def test_extremes_broadcast_without_overflow():
    values = np.array([0, 1e-300, 1, 1e300])
    for function in (tl.probability_uncoupled, tl.length_correlation, tl.joint_ld):
        found = function(rho=values[:, None], age=values)
        assert found.shape == (4, 4)
        assert ((found >= 0) & (found <= 1)).all()
    assert tl.probability_uncoupled(rho=1e-10, age=1e-10) == pytest.approx(5e-21, rel=1e-9, abs=0)


def test_bad_values_are_named():
    with pytest.raises(InputError, match=r"age is negative \(-3\)"):
        tl.joint_ld(rho=1, age=[1, -3])
    with pytest.raises(InputError, match="rho must be finite"):
        tl.length_correlation(rho=np.nan, age=0)
    with pytest.raises(InputError, match="variant"):
        tl.joint_ld(rho=1, age=0, variant="paper")
