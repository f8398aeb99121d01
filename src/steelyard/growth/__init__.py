"""More cases from a few: variants of seeds, and drafts from a description of the agent."""
