"""What `trusted` promises: means within this many sds, and sds within this share."""

PROMISE = 0.1
# And quantiles, which are all that is promised of a scalar whose moments are withheld.
QUANTILE_PROMISE = 0.15
