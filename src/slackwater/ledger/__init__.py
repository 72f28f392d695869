"""The record from which anyone can recompute every decision and every gram. docs/ledger.md gives its format.

Nothing is imported here, so that reading a ledger does not wait for the meter's kernels.
"""
