"""`slackwater sbatch`: the real one, with a begin time chosen from a forecast."""
