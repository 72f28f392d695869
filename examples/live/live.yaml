slurm: {partitions: [green], poll: 1s} # only the jobs of this partition may be held
sites:
  - name: playground
    grid: tide.csv
    hosts: {power: {idle: 120 W, peak: 380 W}}
policy: ../below_average.py:BelowAverage
jobs: {slack: 2min}
listen: 8080
# The rest is for the made-up grid: believe its future, and act in seconds.
forecast: exact
tick: 1s
period: 10s
estimate_every: 10s
