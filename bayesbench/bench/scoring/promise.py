"""What `trusted` promises: means within this many sds, and sds within this share."""

PROMISE = 0.1
