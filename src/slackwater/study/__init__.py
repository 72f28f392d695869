"""From a scenario file to results."""
