"""Steps and checks that several methods share."""
