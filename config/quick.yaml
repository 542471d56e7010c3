# Nine small cases. `bayesbench list` names them.
suite: quick
