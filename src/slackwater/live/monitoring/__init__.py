"""What a controller shows of itself: its logs, probes, metrics and page."""
