keep-going: true
# The default scheduler starts a solver for each choice, and these jobs are all alike.
scheduler: greedy
# An output's path says what it was made from, so Snakemake's own notes have nothing to add.
rerun-triggers: [mtime]
# The folder has a lock of ours, which a killed run does not leave behind.
nolock: true
rerun-incomplete: true
