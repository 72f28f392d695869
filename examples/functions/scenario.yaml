title: Overcommitting sandboxes against their latency
kind: functions
vm: {cores: 2, memory: 4 GiB, power: {idle: 6 W, peak: 20 W}}
functions: owl-benchmark
calls: {rates: {convert-audio: 10/s, get-media-meta: 25/s, anonymize-log: 15/s}, for: 30min}
rule: {percentile: 95, ratio: 1.2}
policies: [first-fit, naive-overcommit, owl]
