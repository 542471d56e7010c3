"""The harness: it runs methods on cases, scores them and reports. The library never imports it."""
