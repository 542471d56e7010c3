"""Cases with a size knob: each argument of `model` is one. The data are seeded."""
