description: A study of how a market is structured and how it trades. A 2 is satisfactory.
scale: [0, 4]
dimensions:
  mechanism:
    description: Who trades, how orders meet, and how that produces the effects described.
    anchors:
      0: No mechanism, or a wrong one.
      1: Terms are listed, with no cause and effect.
      2: The normal course of trading is explained correctly.
      3: That, with the participants' incentives and the effect on price and liquidity.
      4: That, with behaviour under stress and the differences between venues.
  sourced_rules:
    description: Each trading rule is traced to the exchange or regulator that sets it.
    anchors:
      0: Rules are stated with no source.
      1: A few rules have sources, all second-hand.
      2: The main rules have sources.
      3: The main rules cite official documents, with dates.
      4: Every rule cites its clause and the date in force, with recent changes noted.
  data_definitions:
    description: What each figure measures, in which unit, over which period and from where.
    anchors:
      0: Figures have no definitions, or there are none where they are needed.
      1: Units are given, but not periods or scope.
      2: The key figures have unit, period and source.
      3: All figures do, and like is compared with like.
      4: That, with formulas and the differences between data vendors.
  support_for_conclusions:
    description: The key conclusions rest on the evidence shown.
    anchors:
      0: They have no evidence, or go against it.
      1: They rest on anecdote or opinion.
      2: Most have relevant evidence.
      3: Each has evidence, and fact is kept apart from inference.
      4: Each has independent lines of evidence, with other explanations weighed.
