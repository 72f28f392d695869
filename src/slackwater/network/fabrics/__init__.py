"""Ways to wire a datacenter. Each function gives a `Wiring`, which makes the `Fabric`."""
