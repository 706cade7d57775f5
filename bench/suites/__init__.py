"""One pytest module a suite and one test a cell. `python -m bench` runs them."""
