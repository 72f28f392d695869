"""Plain data that every other package shares: jobs, sites, signals, units and results."""
