"""Many short Hamiltonian chains, in the coordinates of a map that is fitted to their draws."""
