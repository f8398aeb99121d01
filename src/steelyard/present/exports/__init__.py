"""Files for other programs: spreadsheets, CI services and pull requests."""
