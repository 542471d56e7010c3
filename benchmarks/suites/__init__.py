"""`auto` on the everyday and working suites: its verdicts, and its speed against NUTS."""
