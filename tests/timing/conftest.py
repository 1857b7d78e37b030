import demes
import pandas as pd
import pytest

from support import datasets, timing


@pytest.fixture(scope="session")
def design():
    samples = pd.read_csv(datasets.path("timing/yair2021-samples.tsv"), sep="\t")
    return timing.Design.from_graph(demes.load(datasets.path("timing/yair2021.yaml")), samples)


@pytest.fixture(scope="session")
def other_graph():
    """Nothing like the paper's: in years, with a ghost donor, migration and a two-parent deme."""
    return demes.loads("""
time_units: years
generation_time: 10
defaults: {epoch: {start_size: 2000}}
demes:
  - {name: root, epochs: [{end_time: 60000}]}
  - {name: cave, ancestors: [root], epochs: [{start_size: 500}]}
  - {name: ghost, ancestors: [cave], start_time: 9000, epochs: [{start_size: 500}]}
  - {name: south, ancestors: [root]}
  - {name: north, ancestors: [south], start_time: 7000}
  - {name: island, ancestors: [north], start_time: 3000, epochs: [{end_size: 4000}]}
  - {name: coast, ancestors: [north, island], proportions: [0.7, 0.3], start_time: 500}
migrations:
  - {demes: [south, north], rate: 0.00002}
pulses:
  - {sources: [ghost], dest: north, time: 5000, proportions: [0.05]}
""")


@pytest.fixture(scope="session")
def other_design(other_graph):
    people = [("cave", 1, 600, False), ("south", 15, 0, True), ("north", 10, 100, False)]
    people += [("island", 12, 0, True), ("coast", 12, 0, True)]
    return timing.Design.from_graph(other_graph, [timing.Population(*own) for own in people])


@pytest.fixture(scope="session")
def other_neutral(other_design):
    return timing.simulate_neutral(other_design, seed=1)


@pytest.fixture(scope="session")
def sweep_window(other_design):
    return timing.simulate(other_design, timing.Sweep(300, 0.05, 0.6), seed=1, sites=1500)
