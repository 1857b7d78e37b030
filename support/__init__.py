"""Methods for archaic and ancient DNA: the package behind *Ancient Genomes, Living Traits*."""
