"""The HMM, the network, what it sees, and its training."""

import itertools

import numpy as np
import pytest

from support import Region, io, tracts
from support.core.errors import InputError
from support.tracts.calling import _cohort_kernels as kernels
from support.tracts.calling.exams import Exam, fit_adjustment
from support.tracts.calling.features import FEATURES, SEEN, SHARED
from support.tracts.calling.lessons import Lesson, unpacked
from support.tracts.calling.network import Network, logistic
from support.tracts.calling.parameters import shipped_parameters
from support.tracts.calling.survey import sample_genome
from support.tracts.calling.training import fit_recombination


def test_forward_backward_equals_the_sum_over_all_paths():
    rng = np.random.default_rng(1)
    emission, transition = rng.random((7, 2)) ** 4, rng.dirichlet([1, 1], 2)
    initial, expected = np.array([0.8, 0.2]), np.zeros((7, 2))
    for path in map(np.array, itertools.product(range(2), repeat=7)):
        chance = initial[path[0]] * transition[path[:-1], path[1:]].prod()
        expected[range(7), path] += chance * emission[range(7), path].prod()
    found = tracts.forward_backward(emission=emission, transition=transition, initial=initial)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("layers", [0, 2])
def test_gradients_equal_finite_differences(layers):
    rng, bounds = np.random.default_rng(3), np.array([0, 25, 26, 60])
    x, weight = (rng.normal(size=(60, n)).astype(np.float32) for n in (5, 2))
    network = Network.untrained(5, layers, 2, seed=0)
    gradients = network.gradients((x, bounds, lambda _: weight))
    for name, values in vars(network).items():
        step, losses = 1e-4 * rng.normal(size=values.shape).astype(np.float32), []
        for moved in (values + step, values - step):
            changed = Network(**vars(network) | {name: moved})
            losses.append((changed.predict(x, bounds) * weight).sum(dtype=float))
        expected = 2 * (getattr(gradients, name) * step).sum()
        assert losses[0] - losses[1] == pytest.approx(expected, rel=0.03), name


def test_a_stretch_is_read_apart_from_its_neighbours():
    x = np.random.default_rng(1).normal(size=(30, 5)).astype(np.float32)
    network = Network.untrained(5, 2, 1, seed=0)
    together = network.predict(x, np.array([0, 10, 30]))
    np.testing.assert_allclose(together[10:], network.predict(x[10:], np.array([0, 20])), atol=1e-6)
    assert abs(together - network.predict(x, np.array([0, 30]))).max() > 1e-3


def test_training_finds_the_mean_rate_and_counts_repeats():
    answers = np.float16([[1]] * 50 + [[5]] * 50)
    repeats = np.array([3, 1])
    lesson = Lesson(
        np.zeros((100, 0), np.int8), np.float32([1]), answers, np.array([50, 50]), repeats, repeats
    )
    start = Network.untrained(1, 1, 1, seed=0)
    network = fit_recombination(start, [lesson], steps=300, rate=0.01, seed=0)
    rates = np.exp(network.predict(np.ones((50, 1), np.float32), np.array([0, 50])))
    np.testing.assert_allclose(rates, (3 * 1 + 5) / 4, rtol=0.03)


def test_many_stretches_are_read_as_they_would_be_alone():
    x = np.random.default_rng(1).normal(size=(6_000, 5)).astype(np.float32)
    network, bounds = Network.untrained(5, 2, 1, seed=0), np.array([0, 1_600, 1_610, 2_900, 6_000])
    alone = [network.predict(x[a:b], np.array([0, b - a])) for a, b in itertools.pairwise(bounds)]
    np.testing.assert_allclose(network.predict(x, bounds), np.vstack(alone), atol=1e-4)


def test_an_exams_windows_stand_for_all_of_them():
    rng, network = np.random.default_rng(5), Network.untrained(FEATURES, 1, 5, seed=0)
    packed = rng.integers(-40, 40, (20_000, SHARED), dtype=np.int8)
    packed[:, SEEN] = 20 * (np.arange(20_000) >= 4_000)
    answers = (rng.random((20_000, 1)) < 0.1).repeat(5, axis=1).astype(np.float16)
    lengths, repeats = np.full(200, 100), rng.integers(1, 9, 200)
    context = np.ones(FEATURES - SHARED, np.float32)
    lesson = Lesson(packed, context, answers, lengths, repeats, repeats, np.float32([1e5]))
    counted = repeats.repeat(100) * (unpacked(packed, context)[:, SEEN] > 0)
    exams = [Exam.of(network, lesson, rng) for _ in range(20)]
    for right, found in [
        (counted.sum(), [one.weights.sum(dtype=float) for one in exams]),
        (
            counted @ answers[:, 0].astype(float),
            [float(one.weights @ one.answers[:, 0]) for one in exams],
        ),
    ]:
        assert np.mean(found) == pytest.approx(right, abs=4 * np.std(found) / 20**0.5)


def test_an_adjustment_learns_how_the_odds_depend_on_the_summary():
    rng, network = np.random.default_rng(6), Network.untrained(5, 1, 5, seed=0)
    network.exit[:2] = 1

    def true_logits(summary, hidden):
        shifts = (summary[0] - 5) / 2 * np.float32([1, 1, 0, 0, -1])
        return network.outputs(hidden) + shifts

    exams = []
    for summary in rng.normal(5, 2, (600, 3)).astype(np.float32):
        hidden = rng.normal(size=(128, 48)).astype(np.float32)
        answers = logistic(true_logits(summary, hidden))
        answers[:, 4] *= answers[:, :2].mean(axis=1)
        exams.append(Exam(summary, hidden, answers, np.full(128, 100, np.float32), 2_000))
    adjustment = fit_adjustment(network, exams, rng.normal(size=(600, 1)), seed=0)
    for summary in np.float32([[3, 5, 6], [7, 4, 5]]):
        found, right = (
            adjustment.applied(network, summary).outputs(hidden),
            true_logits(summary, hidden),
        )
        np.testing.assert_allclose((found - right).mean(axis=0), 0, atol=0.25)  # Of a shift of 1.


def test_an_adjustment_is_right_for_an_unusual_history_though_its_summary_is_noisy():
    """The log loss alone would give half the true shift, since half the summary is noise."""
    rng, network = np.random.default_rng(7), Network.untrained(5, 1, 5, seed=0)
    network.exit[:] = 0
    network.exit[0] = 1
    shifts, exams = rng.normal(0, 0.5, (2_000, 1)), []
    for shift in shifts:
        hidden = rng.normal(size=(32, 48)).astype(np.float32)
        answers, summary = logistic(network.outputs(hidden) + shift), rng.normal(shift, 0.5)
        exams.append(Exam(summary, hidden, answers, np.full(32, 300, np.float32), 2_000))
    adjustment = fit_adjustment(network, exams, shifts, seed=0)
    found = [
        adjustment.applied(network, x).outputs(hidden)[:, 0].mean()
        for x in np.float32([[-0.5], [0.5]])
    ]
    assert abs(found[1] - found[0] - 1) < abs(found[1] - found[0] - 0.5)


def test_genotypes_are_standardized_by_person_whatever_their_phase():
    doses = np.int8([[9, 9, 9, 9, 9, 9], [1, 1, 2, -1, -1, 0]])  # The second person is unphased.
    found = kernels.standardized(
        doses, np.int8([1, 1, 2, 1, 1, 1]), np.array([1]), np.float32([0.25])
    )
    expected = np.array([2 - 0.5, 2 - 0.5, 0 - 0.25])
    np.testing.assert_allclose(found[0], expected / np.linalg.norm(expected), rtol=1e-5)


def test_the_surveys_pieces_keep_their_genetic_lengths():
    people, human = (
        tracts.simulate(region="20:1-3000000", targets=1, outgroup=2),
        io.human_map("GRCh37"),
    )
    pieces = [Region("20", 2_000_000, 3_000_000), Region("20", 123_456, 1_000_000)]
    sample = sample_genome(people.genotypes, pieces, people.genotypes.samples)
    laid = sample.laid(human)
    for piece, shift in sample.shifts.items():
        at = people.genotypes.read(piece).positions[::50]
        assert np.isin(at + shift, sample.genotypes.positions).mean() > 0.9
        found, right = np.diff(laid.morgans("20", at + shift)), np.diff(human.morgans("20", at))
        np.testing.assert_allclose(found, right, atol=0.02 * right.max())


def test_an_alleles_backing_is_that_of_its_surest_carrier():
    doses, ploidy = np.int8([[1, 0, 1], [0, -1, 2], [1, 1, 0]]), np.int8([1, 1, 2])
    sureness = np.float32([[0.25, 0.5, 0.75], [0.5, 0, 0]])
    carriers, backing = kernels.suspected_carriers(doses, ploidy, np.array([0, 2, 3]), sureness)
    assert carriers.tolist() == [[2, 2], [1, 1], [0, 1]]
    assert backing.tolist() == [[0.75, 0.75], [0.25, 0.75], [0, 0.5]]


def test_the_screen_flags_the_windows_of_every_run_that_scores_enough():
    rng = np.random.default_rng(2)
    doses = rng.choice(np.int8([-1, 0, 1]), (40, 30), p=[0.1, 0.6, 0.3])
    weights = np.zeros((2, kernels.CLASSES, 30), np.float32)
    weights[:, 1] = [[-0.7], [1.1]]
    flags = kernels.screen(doses, np.ones(40, np.uint8), np.arange(41), weights, 1e3, 1) > 2.005
    scores = np.choose(doses + 1, [0, -0.7, 1.1]) - 0.02
    expected = np.zeros_like(flags)
    for first, last in itertools.combinations(range(41), 2):
        expected[first:last] |= scores[first:last].sum(axis=0) > 2.005
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(flags, expected)


def test_the_surprises_of_copying_add_up_to_the_sum_over_all_paths():
    rng, jump = np.random.default_rng(4), 0.2
    trunk, doses = (
        rng.integers(2, size=(6, 3), dtype=np.uint8),
        np.int8([[0], [1], [1], [-1], [0], [1]]),
    )
    out = np.zeros((6, kernels.COUNTS + kernels.COPYING), np.float32)
    barred = (rng.random((6, 3)) < 0.2).view(np.uint8)
    rest = np.arange(6), np.arange(7), barred, np.full(6, jump, np.float32), np.array([[0, 0, 6]])
    kernels.copying_features(doses, trunk, *rest, np.array([True]), kernels.COUNTS, out)
    emission = np.where(barred, 0.03**4, np.where((trunk == doses) | (doses < 0), 1, 0.03))
    total = 0
    for path in map(np.array, itertools.product(range(3), repeat=6)):
        steps = jump / 3 + (1 - jump) * (path[1:] == path[:-1])
        total += steps.prod() * emission[range(6), path].prod() / 3
    for way in (0, 2):
        assert (out[:, kernels.COUNTS + way] ** 2).sum() == pytest.approx(-np.log(total), rel=1e-4)


@pytest.mark.slow
def test_retraining_for_a_large_pulse_finds_more_of_its_tracts():
    """The shipped networks expect little ancestry, so they miss tracts where there is much."""
    history = tracts.paper_history(pulse_time=300, pulse_fraction=0.25)
    retrained = tracts.train(history, megabases=50)
    people = tracts.simulate(history, region=10_000_000, seed=5)
    roles = {"target": people.target, "outgroup": people.outgroup}
    before, after = (
        tracts.score(tracts.call(people.genotypes, history=given, **roles).tracts, people.truth)
        for given in (shipped_parameters(), retrained)
    )
    assert after.recall > before.recall


def test_training_needs_tracts():
    with pytest.raises(InputError, match="too few archaic tracts"):
        tracts.train(tracts.paper_history(pulse_fraction=1e-6), megabases=1)
