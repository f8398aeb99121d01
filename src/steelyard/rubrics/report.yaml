description: The quality of a research report on the topic in the query. A 2 is satisfactory; keep 4 for work that an expert would be glad to sign.
scale: [0, 4]
dimensions:
  comprehensiveness:
    description: It covers what the topic asks, with depth and evidence where they matter.
    anchors:
      0: It misses the topic, or has next to no content.
      1: A main part of the topic is absent, or all of it is thin.
      2: Each main part is covered, some only in outline.
      3: Each part is covered with specifics; only side issues are missing.
      4: Thorough on every part, counter-evidence and limits included.
  coherence:
    description: The parts are in a sensible order and build one argument.
    anchors:
      0: Fragments with no order, or it contradicts itself on the main point.
      1: Sections stand apart, and the conclusion does not come from them.
      2: The order can be followed, with some jumps or misplaced material.
      3: Each section has a purpose and leads to the next.
      4: One line of argument from question to conclusion, with nothing stray.
  clarity:
    description: A reader in the field understands it at first reading.
    anchors:
      0: Mostly unreadable.
      1: Vague, padded or full of undefined terms, so that the point must be guessed.
      2: Understandable, though wordy or loose in places.
      3: Precise and fluent, with terms and units defined.
      4: Exact and economical; the key points are plain at a glance.
  insight:
    description: It goes beyond its sources, by weighing, explaining and concluding.
    anchors:
      0: Commonplaces only.
      1: It lists what sources say, and draws nothing from it.
      2: It compares sources and draws the evident conclusions.
      3: It explains causes or conflicts, and takes a reasoned position.
      4: It reaches well-supported conclusions that an informed reader would not have had.
  overall:
    description: How far someone who must act on the topic can rely on this report.
    anchors:
      0: Useless or misleading.
      1: It would have to be redone.
      2: A fair starting point, which needs further work before a decision.
      3: Fit to act on after a few checks.
      4: Fit to act on as it is.
