"""What the workflow's rules call: planning a run, telling what is stale, and doing the work."""
