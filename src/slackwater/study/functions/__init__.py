"""Scenarios of serverless functions."""
