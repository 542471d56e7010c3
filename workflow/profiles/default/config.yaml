keep-going: true
# The default scheduler starts a solver for each choice, and these jobs are all alike.
scheduler: greedy
