"""Every threshold, and the checks of any density. This is the only place that grants trust.

The checks answer five questions. `effort/`, `mass/` and `modes.py` have three of them, `nested`
and `supplied` check their own inner integrals, and `trust.py` asks whether an answer is finished.
"""
