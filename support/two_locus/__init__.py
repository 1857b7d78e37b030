"""Two loci through time, after Biddanda, Steinrücken and Novembre (2022).

Theory in closed form and for any history; estimators of correlated diversity and of joint LD; and
the copying of ancient haplotypes from a modern panel.
"""

from support.two_locus import histories
from support.two_locus.copying import (
    Likelihood,
    copying_gradient,
    copying_loglik,
    copying_paths,
    copying_posterior,
    simulate_copying,
)
from support.two_locus.curves import Curve, SignTest, distance_bins, sign_test
from support.two_locus.diversity import Windowing, Windows, correlate, window_differences
from support.two_locus.exact import Expectation, expect
from support.two_locus.jump_rate import BOUNDS, age_trend, fit_jump_rates
from support.two_locus.linkage import estimate_joint_ld
from support.two_locus.panel import CopyingInput, Panel, read_copying
from support.two_locus.simulation import (
    SimulatedLoci,
    simulate_genomes,
    simulate_jump_rates,
    simulate_loci,
)
from support.two_locus.theory import (
    difference_correlation,
    difference_covariance,
    first_coalescence,
    joint_ld,
    length_correlation,
    length_covariance,
    mean_length,
    panel_ancestors,
    probability_uncoupled,
)

__all__ = [
    "BOUNDS",
    "CopyingInput",
    "Curve",
    "Expectation",
    "Likelihood",
    "Panel",
    "SignTest",
    "SimulatedLoci",
    "Windowing",
    "Windows",
    "age_trend",
    "copying_gradient",
    "copying_loglik",
    "copying_paths",
    "copying_posterior",
    "correlate",
    "difference_correlation",
    "difference_covariance",
    "distance_bins",
    "estimate_joint_ld",
    "expect",
    "first_coalescence",
    "fit_jump_rates",
    "histories",
    "joint_ld",
    "length_correlation",
    "length_covariance",
    "mean_length",
    "panel_ancestors",
    "probability_uncoupled",
    "read_copying",
    "sign_test",
    "simulate_copying",
    "simulate_genomes",
    "simulate_jump_rates",
    "simulate_loci",
    "window_differences",
]
