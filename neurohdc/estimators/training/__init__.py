"""The steps by which estimators learn: examples, selection, heads and calibration."""
