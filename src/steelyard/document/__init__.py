"""Reading research reports: their sections, sentences and citations. Pure functions, with no network."""
