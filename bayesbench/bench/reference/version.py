"""Says when stored gold standards stop being valid."""

# Raise it when a change to the sampling or the certificate makes stored gold standards wrong.
# Every user then samples again, so moved code or a new field with a default is no reason.
SAMPLING_VERSION = 1
