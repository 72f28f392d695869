# One job and two sites, small enough to check on paper. docs/accounting.md works it through.
jobs: {file: jobs.csv, runtimes: exact}
sites:
  - name: home
    grid: home.csv
    pue: 1.5
    hosts: &hosts
      - count: 1
        cores: 4
        power: {curve: sqrt, idle: 100 W, peak: 200 W}
        sleep: {power: 10 W, after: 15min, wake: 15min}
  - name: away
    grid: away.csv
    pue: 1.2
    hosts: *hosts
    failures: {interval: 90min, duration: 30min, hosts: 100%}
transfer: {delay: 15min, data: 112.5 GB, bandwidth: 1 Gb/s, energy: 0.8 Wh/GB}
forecast: exact
policies:
  - run-now
  - {use: only-site, name: move, site: away}
