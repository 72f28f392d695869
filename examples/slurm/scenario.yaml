title: A small Slurm cluster
generated: true
jobs: {file: sacct.txt, slack: 24h}
sites:
  - name: campus
    grid: grid.csv
    pue: 1.3
    hosts: {file: sinfo.txt, power: {idle: 120 W, peak: 480 W}}
policies: [run-now, planner]
