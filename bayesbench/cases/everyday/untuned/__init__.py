"""A second model of each kind, held out: no method or threshold may be shaped to suit one."""
