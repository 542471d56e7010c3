"""What `trusted` promises: means within this many sds, and sds within this share."""

PROMISE = 0.1
# Where they are withheld: the 5% and 95% quantiles, within this share of half their distance.
QUANTILE_PROMISE = 0.15
