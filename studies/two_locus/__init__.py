"""Studies behind the two-locus chapters. Each writes a table in ``data/two_locus``."""
