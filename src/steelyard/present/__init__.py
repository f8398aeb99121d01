"""Results for people: their wording, and the charts, documents, exports and terminal views that use it."""
