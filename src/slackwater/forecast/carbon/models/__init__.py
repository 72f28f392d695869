"""A module for each forecaster, which takes its name."""
