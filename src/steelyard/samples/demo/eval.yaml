# What `steelyard demo` runs. The first agent is the baseline.
suite: cases.yaml

agents:
  demo-v1: {python: "steelyard.samples.demo.support:v1", concurrency: 1}
  demo-v2: {python: "steelyard.samples.demo.support:v2", concurrency: 1}

rubric: agent
judge: embedded

checks:
  # Looking things up is free. What changes an order must be just what the case expects.
  right_actions: {actions: {order: any, tools: [refund, cancel, redirect]}}
  same_language: {python: "steelyard.samples.demo.language:same_language"}
