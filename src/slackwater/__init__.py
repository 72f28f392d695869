"""A carbon-aware scheduler for datacenters."""
