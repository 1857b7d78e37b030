"""Each part timed beside its peers. Run ``python3 run.py bench [PART]``."""
