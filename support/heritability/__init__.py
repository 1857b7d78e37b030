"""What Neanderthal informative mutations (NIMs) do to traits, after Wei et al. (2023)."""

from support.core.packed import PackedGenotypes, as_packed
from support.heritability.association import Association, associate, clump, prune
from support.heritability.bins import ANNOTATIONS, Bins, make_bins
from support.heritability.components import principal_components
from support.heritability.finemapping import (
    FineMapping,
    Pipeline,
    false_discoveries,
    finemap,
    finemap_summary,
    join_functions,
)
from support.heritability.haseman_elston import Heritability, estimate_heritability
from support.heritability.ldsc import ld_score_regression
from support.heritability.linkage import describe_snps, ld_scores, linked_pairs
from support.heritability.matching import align_summary, mark_snps
from support.heritability.meta import MetaAnalysis, meta_analyse, meta_by_category
from support.heritability.nims import NimRule, choose_tags, expand_nims, find_nims
from support.heritability.quality import Thresholds, hard_calls, quality_control
from support.heritability.simulation import (
    ARCHITECTURES,
    Architecture,
    Cohort,
    CohortDesign,
    SimulatedTraits,
    cohort_history,
    simulate_chromosome,
    simulate_cohort,
    simulate_traits,
)
from support.heritability.susie import SusieFit, SusieModel, ld_mismatch, susie, susie_from_summary

__all__ = [
    "ANNOTATIONS",
    "ARCHITECTURES",
    "Architecture",
    "Association",
    "Bins",
    "Cohort",
    "CohortDesign",
    "FineMapping",
    "Heritability",
    "MetaAnalysis",
    "NimRule",
    "PackedGenotypes",
    "Pipeline",
    "SimulatedTraits",
    "SusieFit",
    "SusieModel",
    "Thresholds",
    "align_summary",
    "as_packed",
    "associate",
    "choose_tags",
    "clump",
    "cohort_history",
    "describe_snps",
    "estimate_heritability",
    "expand_nims",
    "false_discoveries",
    "find_nims",
    "finemap",
    "finemap_summary",
    "hard_calls",
    "join_functions",
    "ld_mismatch",
    "ld_score_regression",
    "ld_scores",
    "linked_pairs",
    "make_bins",
    "mark_snps",
    "meta_analyse",
    "meta_by_category",
    "principal_components",
    "prune",
    "quality_control",
    "simulate_chromosome",
    "simulate_cohort",
    "simulate_traits",
    "susie",
    "susie_from_summary",
]
