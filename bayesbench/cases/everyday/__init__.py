"""One model for each of 14 kinds that people really fit, written as they write them."""
