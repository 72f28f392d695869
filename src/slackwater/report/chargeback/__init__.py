"""A chargeback on the terminal, as CSV and as a page."""
