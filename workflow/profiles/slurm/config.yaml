executor: slurm
jobs: 100
latency-wait: 60
