"""OpenAI's and Anthropic's batch services: a slow way to send the same requests, at half the price."""
