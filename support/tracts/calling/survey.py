"""What kind of data these are, measured on a sample of the genome before any tract is called."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from support.core.genetic_map import GeneticMap
from support.core.genotypes import Genotypes, GenotypeSource, concatenate
from support.core.intervals import Intervals
from support.core.regions import WHOLE_CONTIG, Region, contig_key
from support.tracts.calling import _cohort_kernels as kernels
from support.tracts.calling import classes
from support.tracts.calling.panel import LONGEST_DESERT, Panel
from support.tracts.calling.recombination import covers
from support.tracts.calling.tracks import Tracks

PROBE, SAMPLED = 1_000_000, 20_000_000
"""The bases in a piece of the sample, and in all."""

MOST_FELLOWS = 32
"""The targets who are surveyed in so many bases."""

WINDOW = 2_000
CONTEXT = 22

_MOST_PROBES = 100
_APART, _RUN_OF_HOMOZYGOSITY = 200_000, 600_000
_HUMAN_DIVERSITY, _EURASIAN_DRIFT = 1e-3, 0.25


def in_file_order(source: GenotypeSource, people: Collection[str]) -> list[str]:
    """The `people` in the order in which they are quickest to read."""
    wanted = set(people)
    return [name for name in source.samples if name in wanted]


def probes(contigs: Sequence[Region]) -> list[Region]:
    """Pieces of the autosomes, or of all there is, ordered so that the first few lie apart."""
    autosomes = [one for one in contigs if contig_key(one.contig) not in ("X", "Y", "MT")]
    pieces = [piece for contig in autosomes or contigs for piece in contig.chunks(PROBE)]
    return scattered(pieces, 20 * _MOST_PROBES)


def scattered(pieces: Sequence[Region], most: int) -> list[Region]:
    """At `most` so many `pieces`, in an order in which any first few are spread over them all."""
    golden = (0.4 + np.arange(len(pieces)) * (5**0.5 - 1) / 2) % 1
    return [pieces[i] for i in golden.argsort()[:most]]


@dataclass(frozen=True, eq=False)
class Sample:
    """Pieces of the genome, laid on one contig."""

    genotypes: Genotypes
    """Without the sites at which everyone has the reference allele."""
    density: float
    """The SNPs per base pair, those sites among them."""
    shifts: Mapping[Region, int]
    """How far each piece was moved, from the first to the last."""

    @property
    def breadth(self) -> int:
        """How many times as many people make up for a genome too short to fill the survey."""
        return max(1, SAMPLED // max(_spanned(self.genotypes.positions), PROBE // 4))

    def again(self, source: GenotypeSource, people: Sequence[str]) -> "Sample":
        """The same pieces, in other people."""
        return sample_genome(source, list(self.shifts), people, WHOLE_CONTIG)

    def laid(self, genetic_map: GeneticMap) -> GeneticMap:
        """The map of the pieces as they lie, with 1 cM/Mb between them and where it has none."""
        places, morgans, last = list[NDArray[np.int64]](), [], 0.0
        for piece, shift in self.shifts.items():
            at = np.append(np.arange(piece.start, piece.end - 1, WINDOW // 4), piece.end - 1)
            mapped = covers(genetic_map, piece.contig)
            along = genetic_map.morgans(piece.contig, at) if mapped else 1e-8 * at
            last += 1e-8 * (at[0] + shift - (places[-1][-1] if places else 0))
            places.append(at + shift)
            morgans.append(along - along[0] + last)
            last = morgans[-1][-1]
        points = np.concatenate([[-1], *places]), np.concatenate([[-1e-8], *morgans])
        return GeneticMap({self.genotypes.contig: points})


def sample_genome(
    source: GenotypeSource, pieces: Sequence[Region], people: Sequence[str], most: int = SAMPLED
) -> Sample:
    """The first `pieces` that hold `most` bases."""
    people = in_file_order(source, people)
    found, bases, snps = dict[Region, Genotypes](), 0, 0
    for piece in pieces:
        own = source.read(piece, people)
        if len(own.positions) or not found:
            bases, snps = bases + piece.length * bool(len(own.positions)), snps + len(own.positions)
            calls = own.calls.reshape(len(own.positions), 2 * len(people))
            found[piece] = own.at(calls.max(axis=1) > 0)
        if bases >= most or len(found) == _MOST_PROBES:
            break
    laid, shifts, end, last = [], {}, 0, None
    for piece in sorted(found, key=lambda piece: (piece.contig, piece.start)):
        # Sites move by whole multiples, so that they share a window whatever the piece's ends.
        first = piece.start // _APART * _APART
        shift = shifts[piece] = (end if last == (piece.contig, first) else end + _APART) - first
        moved = found[piece].positions + shift
        laid.append(replace(found[piece], positions=moved, callable={}, left_out={}, assumed={}))
        end, last = -(-piece.end // _APART) * _APART + shift, (piece.contig, piece.end)
    return Sample(concatenate(laid), snps / max(bases, PROBE // 4), shifts)


def _spanned(positions: NDArray[np.int64]) -> int:
    return Intervals.spanning(positions, max_gap=5 * LONGEST_DESERT).bases


def _distances(
    panel: Panel, tracks: Tracks, *, outbred: bool = False
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each individual's f2 distance from the outgroup at its common SNPs, and their variance.

    Inbreeding adds to the distance, so `outbred` leaves out runs of homozygosity.
    """
    common = np.flatnonzero(panel.frequency >= 0.1)
    common = common[:: 1 + len(common) // 8_000]
    copies, p = tracks.diploid(panel.rows[common]), panel.frequency[common].astype(np.float32)
    if outbred:
        blocks = panel.positions[common] // _RUN_OF_HOMOZYGOSITY
        _, firsts, block = np.unique(blocks, return_index=True, return_inverse=True)
        lacking = 0.1 * (2 * p * (1 - p))[:, None] * (copies >= 0) - (copies == 1)
        copies[(np.add.reduceat(lacking, firsts) > 0)[block]] = -1
    # The product of the two alleles' departures from the outgroup's frequency.
    distance = (copies == 2).sum(axis=0) - p @ copies.clip(0) + p**2 @ (copies >= 0)
    variance = p * (1 - p) @ (copies >= 0)
    return distance - variance / (panel.haplotypes + 1), variance


def drifts(panel: Panel, tracks: Tracks) -> NDArray[np.float64]:
    """How far each individual's population has drifted from the outgroup, or 0 if it is unknown.

    The outgroup's own population has no drift, and can have no tracts that the outgroup lacks.
    """
    distance, variance = _distances(panel, tracks, outbred=True)
    return distance / (variance + 10)


def _cohort_drift(panel: Panel, tracks: Tracks) -> float:
    """Where there is little to go by, it is that of Eurasians."""
    distance, variance = _distances(panel, tracks)
    return float((distance + 10 * _EURASIAN_DRIFT).sum() / (variance + 10).sum())


@dataclass(frozen=True, eq=False)
class Pulse:
    """What the screen shows of the admixture. It sets the networks' prior."""

    faint: float = 0.03
    middling: float = 0.02
    strong: float = 0.01
    """The shares of the sequence that it suspects at least so much."""
    matched: float = 0.5
    """Of the archaic's alleles that the outgroup all but lacks, the share in strong suspects."""
    private: float = 0.02
    """The strong suspects' alleles that outgroup and archaic lack, per segregating site."""
    windows: float = 30
    """Their mean length."""
    evidence: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 3), np.float32))
    """Classes by 0, 1 and 2 copies in 2: the log likelihood ratio of a strong suspect."""


@dataclass(frozen=True, eq=False)
class Survey:
    """The targets beside the outgroup and one archaic population, or none."""

    bases: int
    haplotypes: int
    """In the outgroup."""
    diversity: float
    """The outgroup's heterozygosity per base pair, at the sites that are there."""
    sites: NDArray[np.float64]
    """By class."""
    carried: NDArray[np.float64]
    """By class, the share of the targets' haplotypes that have the outgroup's rarer allele."""
    private: float
    """The usual haplotype's alleles that outgroup and archaic lack, per segregating site."""
    stray: float
    """The share of archaic alleles that a haplotype carries alone, which errors raise."""
    shared: float
    """Of the sites that are rare in the outgroup, the share that vary in the targets."""
    drift: float
    """That of the targets together. See `drifts`."""
    ploidy: NDArray[np.int8]
    """Of each track that has calls."""
    people: int
    """Those surveyed."""
    longest_run: float
    """See `Panel`."""
    pulse: Pulse = field(default_factory=Pulse)

    @staticmethod
    def extent(panel: Panel) -> int:
        """The bases of a sample of the genome that `panel` covers."""
        return _spanned(panel.positions)

    @classmethod
    def of(cls, panel: Panel, tracks: Tracks) -> "Survey":
        """Count what `panel` and `tracks` show."""
        codes, ploidy = classes.site_classes(panel), tracks.ploidy
        called, copies = kernels.class_counts(tracks.doses, codes)
        seen = called[classes.SEGREGATING].sum(axis=0) * ploidy
        private = (copies[classes.PRIVATE] + 0.5)[seen > 0] / (seen[seen > 0] + 25)
        doses = tracks.doses[(codes == classes.ARCHAIC) | (codes == classes.RARE_ARCHAIC)]
        has = doses > 0
        alone = has[2:-2] & ~(has[:-4] | has[1:-3] | has[3:-1] | has[4:])
        bases, rare = cls.extent(panel), tracks.doses[(codes >= 2) & (codes < 8)]
        return cls(
            bases=bases,
            haplotypes=panel.haplotypes,
            diversity=float(2 * panel.frequency @ (1 - panel.frequency) / max(bases, 1)),
            sites=np.bincount(codes, minlength=kernels.CLASSES + 1)[:-1].astype(np.float64),
            carried=(copies.sum(axis=1) + 30 * _USUAL) / (called @ ploidy.astype(np.int64) + 30),
            private=float(np.median(private)) if len(private) else 0.02,
            stray=float(
                (alone.sum() + 0.3) / (np.count_nonzero(doses >= 0, axis=0) @ ploidy + 300)
            ),
            shared=float(((rare > 0).any(axis=1).sum() + 4) / (len(rare) + 12)),
            drift=_cohort_drift(panel, tracks),
            ploidy=ploidy[seen > 0],
            people=len(tracks.samples),
            longest_run=panel.longest_run,
        )

    @property
    def polymorphic(self) -> bool:
        """Whether the sites are only those that vary in the targets."""
        return self.shared > 0.8

    @property
    def unphased(self) -> float:
        """The share of the tracks that are whole individuals."""
        return float((self.ploidy == 2).sum() / max(len(self.ploidy), 1))

    @property
    def diverse(self) -> bool:
        """Whether there is far more diversity than humans have."""
        return self.diversity >= 2 * _HUMAN_DIVERSITY

    @property
    def window(self) -> int:
        """The width of a window: narrower than for humans where there is far more diversity."""
        if not self.diverse:
            return WINDOW
        return max(100, 100 * round(WINDOW * _HUMAN_DIVERSITY / self.diversity / 100))

    @property
    def spacing(self) -> float:
        """The mean bases between the sites that vary in the outgroup and the archaics."""
        return float(self.bases / max(self.sites[1:].sum(), 1))

    @property
    def gap(self) -> int:
        """A longer stretch without such a site is a gap in the data."""
        return int(np.clip(30 * self.spacing, LONGEST_DESERT, 25 * LONGEST_DESERT))

    @property
    def rare(self) -> float:
        """Sites that are rare in the outgroup, over the number that its common sites promise."""
        counts = np.arange(1, self.haplotypes)
        minor = np.minimum(counts, self.haplotypes - counts) / self.haplotypes
        expected = np.bincount(np.searchsorted(classes.EDGES, minor), 1 / counts, 6)
        promised = self.sites[classes.COMMON].sum() * expected[1:4].sum() / expected[4:].sum()
        return float((self.sites[2:8].sum() + 20) / (promised + 20))

    @property
    def ascertainment(self) -> str:
        """How the sites were chosen, for the user: sequence, filtered or array."""
        if self.rare > 0.8:
            return "sequence"
        return "array" if self.sites[classes.COMMON].sum() < 4e-4 * self.bases else "filtered"

    def context(self) -> NDArray[np.float32]:
        """What the networks are told of the data as a whole, each roughly between -2 and 2."""
        sites, common = self.sites, self.sites[classes.COMMON].sum() + 20
        archaic = sites[classes.ARCHAIC] + sites[classes.PARTLY] + sites[classes.OTHERS] + 15
        private = self.private * (sites[classes.SEGREGATING].sum() + 100) / common
        pulse = self.pulse
        values = [
            np.log(common * self.window / (self.bases + 25_000)),
            2 * np.log(min(self.rare, 1)),  # Recent growth gives more, and is beside the point.
            0.6 * np.log(archaic / common) + 0.5,
            0.7 * np.log(self.carried[classes.ARCHAIC] / 0.04),
            np.log(private / 0.1 + 0.03),
            0.7 * np.log(self.stray / 2e-3 + 0.25),
            np.log(min(self.haplotypes, 200) / 60),
            0.7 * np.log((sites[classes.RARE_ARCHAIC] + sites[5] + 1) / archaic + 0.03) + 1,
            np.log(min(self.bases, SAMPLED) / 8e6 + 0.05),
            0.7 * np.log((min(self.ploidy.sum(), 2 * MOST_FELLOWS) + 1) / 30),
            self.unphased,
            1.5 * np.log(pulse.faint / 0.05),
            np.log(pulse.strong / 0.02 + 0.02),
            1.5 * np.log(pulse.strong / pulse.middling) + 1.5,
            3 * np.log(pulse.middling / pulse.faint) + 2.5,
            5 * (pulse.matched - 0.5),
            1.5 * np.log(pulse.private / self.private + 0.05) - 1,
            2 * np.log(pulse.windows / 40),
            3 * np.sqrt(sites[classes.OTHERS] / archaic),
            4 * np.sqrt(sites[classes.PARTLY] / archaic) - 1,
            3 * np.tanh(3 * self.drift) - 1.8,
            3 * self.shared - 1.2,
        ]
        return np.array(values, dtype=np.float32).clip(-3, 3)

    def spectra(self) -> NDArray[np.float32]:
        """By class, the sites, how often targets carry them, and what they say of a suspect."""
        sites = np.log((self.sites + 5) / (self.sites[classes.COMMON].sum() + 20))
        evidence = self.pulse.evidence[:, ::2].ravel()
        return np.concatenate([sites, np.log(self.carried), evidence], dtype=np.float32)


_USUAL = np.array([0.01, 0.03, 0.01, 0.05, 0.03, 0.07, 0.1, 0.12, 0.2, 0.25, 0.4, 0.4, 0.02, 0.02])
"""By class, what `Survey.carried` falls back on where there are few sites."""
