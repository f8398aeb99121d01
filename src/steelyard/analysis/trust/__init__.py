"""A judge against people: labels, review, agreement, calibration, audits, and the choice of a judge."""
