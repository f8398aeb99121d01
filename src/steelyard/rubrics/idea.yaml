description: A research proposal, read by someone who must decide whether to pursue it. A 2 is satisfactory.
scale: [0, 4]
dimensions:
  novelty:
    description: What is new, set against the nearest existing work.
    anchors:
      0: It restates known work as new.
      1: Novelty is asserted, with no prior work named.
      2: A modest, stated difference from named work.
      3: A clear gap in the nearest work, and a distinct way to fill it.
      4: A new question or method, with why it was not done before.
  feasibility:
    description: Whether it can be done with the data, compute, skills and time at hand.
    anchors:
      0: It needs something that does not exist.
      1: What it needs is not considered.
      2: The main resources are named and can be had.
      3: Resources and time are estimated, and the main risks named.
      4: That, with a fallback for each risk or a pilot result.
  evidence_reliability:
    description: The soundness of the evidence that motivates it.
    anchors:
      0: None, or misrepresented.
      1: Anecdotes, or sources that cannot be traced.
      2: The key premises have traceable sources.
      3: They have primary sources, and guesses are marked as guesses.
      4: That, with contrary findings and the strength of each source weighed.
  path_to_build:
    description: How clear it is what to build and test, and in what order.
    anchors:
      0: Only a goal.
      1: General stages, such as "design, then evaluate".
      2: A method and a first experiment.
      3: Ordered steps, with data sets, baselines and metrics.
      4: That, with milestones and the result that would refute the idea.
