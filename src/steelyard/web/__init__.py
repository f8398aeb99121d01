"""The dashboard: pages that show what `analysis` finds in the store."""
