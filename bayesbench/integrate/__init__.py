"""Over any density: modes, quadrature rules, importance sampling, fitted maps and chains."""
