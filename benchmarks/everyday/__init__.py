"""`auto` on the everyday suite: its verdicts, and its speed against nutpie and `pm.sample`."""
