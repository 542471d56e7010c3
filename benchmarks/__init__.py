"""Speed and memory, as ratios from one run. docs/performance.md holds the current figures."""
