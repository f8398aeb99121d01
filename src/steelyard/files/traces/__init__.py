"""Recorded conversations and OpenTelemetry spans, read as suite rows."""
