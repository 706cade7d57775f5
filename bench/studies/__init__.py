"""One script a study, run as `python -m bench.studies.NAME`."""
