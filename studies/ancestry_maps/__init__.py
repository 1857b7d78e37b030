"""Studies of the tests on maps of ancestry, and of the forward simulator."""
