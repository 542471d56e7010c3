"""Whether a method will hold on data sets that it has not seen yet."""
