"""A ledger, or part of one, as W3C PROV or as plain tables. docs/provenance.md describes both."""
