"""Bias and coverage of the BayesS-style sampler, at unlinked SNPs. About half a minute.

python -m studies.architecture.sampler
"""

import numpy as np
import pandas as pd

from studies.architecture.tables import save, scores
from support.architecture import Trait, bayes_s

RUNS, PEOPLE, SNPS = 100, 1_500, 400
TRUTH = {"S": -0.5, "polygenicity": 0.25, "h2": 0.5}


def main() -> None:
    fits: dict[str, list[tuple[float, float, float, bool]]] = {name: [] for name in TRUTH}
    f = np.geomspace(0.02, 0.5, SNPS)
    for run in range(RUNS):
        rng = np.random.default_rng(run)
        genotypes = rng.binomial(2, f, (PEOPLE, SNPS))
        causal = rng.random(SNPS) < TRUTH["polygenicity"]
        value = genotypes @ (Trait(TRUTH["S"]).effects(f, seed=rng) * causal)
        phenotype = rng.normal(value, value.std() * np.sqrt(1 / TRUTH["h2"] - 1))
        chains = bayes_s(genotypes, phenotype, sweeps=1_200, chains=2, seed=run)
        summary, unconverged = chains.summary, chains.unconverged
        for name, own in fits.items():
            mean, low, high = (summary[column][name] for column in ("mean", "q05", "q95"))
            own.append((mean, low, high, name in unconverged))
    rows = [{"parameter": name, **scores(own, TRUTH[name])} for name, own in fits.items()]
    table = pd.DataFrame(rows).drop(columns="misled").rename(columns={"refused": "unconverged"})
    save(table, "coverage-sampler.tsv")


if __name__ == "__main__":
    main()
