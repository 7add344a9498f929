"""Benchmarks of lancebeam beside its peers. Run them with `make bench`."""
