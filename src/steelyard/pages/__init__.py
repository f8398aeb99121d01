"""Reading cited pages: directly, through a reading service, or from saved sources."""
