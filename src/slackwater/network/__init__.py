"""The packet-level datacenter. `driver` runs a scheduler on it; `engine` is its compiled event loop."""
