"""Measurements that the docs quote. None is a test: times depend on the machine."""
