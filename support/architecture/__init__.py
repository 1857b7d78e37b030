"""Genetic architecture under drift: simulate it, and recover how effects depend on frequency."""

from support.architecture.inference import Fit, fit, log_likelihood, sensitivity
from support.architecture.origins import Panel
from support.architecture.posterior import PUBLISHED_PRIOR, Posterior, Prior
from support.architecture.predictive import PredictiveCheck
from support.architecture.resampling import flip_probability, resample
from support.architecture.sampler import Chains, bayes_s
from support.architecture.simulation import (
    BOUNDED,
    Trait,
    add_noise,
    admix,
    balding_nichols,
    choose_causal,
    coalescent_counts,
    simulate,
)
from support.architecture.variance import genetic_variance, heritability

__all__ = [
    "BOUNDED",
    "PUBLISHED_PRIOR",
    "Chains",
    "Fit",
    "Panel",
    "Posterior",
    "PredictiveCheck",
    "Prior",
    "Trait",
    "add_noise",
    "admix",
    "balding_nichols",
    "bayes_s",
    "choose_causal",
    "coalescent_counts",
    "fit",
    "flip_probability",
    "genetic_variance",
    "heritability",
    "log_likelihood",
    "resample",
    "sensitivity",
    "simulate",
]
