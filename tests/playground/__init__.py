"""Real schedulers on loopback, for tests, benchmarks and contributors."""
