"""What the parts share. Import from the module that holds the name, so that loading stays quick."""

ANNOUNCE_COMPILING = "ARCHAIC_ANNOUNCE_COMPILING"
"""If this environment variable is not empty, a process says so when it first compiles a kernel."""
