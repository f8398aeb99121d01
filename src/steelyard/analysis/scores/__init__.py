"""A run's scores as numbers, from which every figure is worked out."""
