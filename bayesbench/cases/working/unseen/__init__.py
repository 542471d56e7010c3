"""Working models of other kinds, held out: no method or threshold may be shaped to suit one."""
