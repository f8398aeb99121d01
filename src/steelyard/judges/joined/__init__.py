"""Judges made of judges: panels, cascades, and a rubric divided among several."""
