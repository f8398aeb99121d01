"""A language model as the judge: what it is asked, and how its reply is read."""
