description: A memo on a quantitative factor, read by someone who must decide whether to build and trade it. A 2 is satisfactory.
scale: [0, 4]
dimensions:
  economic_intuition:
    description: Why the factor should earn a return, and who is on the other side.
    anchors:
      0: No reason is given.
      1: A label such as "mispricing", with no mechanism.
      2: A plausible risk or behavioural mechanism.
      3: A mechanism with evidence, and why it is not arbitraged away.
      4: That, with rival explanations and a test that tells them apart.
  data_specification:
    description: Data sources, universe, rebalancing frequency and holding period.
    anchors:
      0: None of the four is stated.
      1: One or two are stated.
      2: All four are stated, some loosely.
      3: All four are exact, with fields, filters and sample dates.
      4: That, with point-in-time handling, delistings and missing data.
  backtest_design:
    description: How the factor is tested, and how the test avoids fooling itself.
    anchors:
      0: No test, or one that uses future data.
      1: Returns are quoted with no method.
      2: Portfolio construction, benchmark and metrics are given.
      3: That, with guards against look-ahead and survivorship bias.
      4: That, with significance after multiple testing and returns net of known factors.
  risk_control:
    description: Exposures, drawdowns and the limits that contain them.
    anchors:
      0: Risk is not mentioned.
      1: A generic warning.
      2: The main exposures and drawdown risks are named.
      3: Neutralisation and position limits are specified.
      4: That, with stress periods and rules for cutting risk.
  transaction_costs:
    description: Turnover, trading costs, crowding and capacity.
    anchors:
      0: Costs are ignored.
      1: Costs are mentioned with no figure.
      2: Turnover and a cost assumption are given.
      3: Returns are shown net of costs, with crowding or capacity discussed.
      4: Market impact, crowding and capacity are all estimated.
  robustness:
    description: Whether the result holds out of sample and under other choices.
    anchors:
      0: One in-sample result, or none.
      1: Robustness is asserted and not shown.
      2: An out-of-sample period or a sensitivity test is shown or specified.
      3: Both, across sub-periods or markets.
      4: That, with decay after publication and the conditions in which it fails.
  implementation_clarity:
    description: Whether a researcher could code it from the memo.
    anchors:
      0: The signal is not defined.
      1: The signal is described in words that allow many readings.
      2: A formula is given, and some steps must be guessed.
      3: Formula, parameters and the order of steps are all given.
      4: That, with edge cases and a figure to check the code against.
  next_step_usefulness:
    description: What to do next, and what result would settle the matter.
    anchors:
      0: No next step.
      1: Only "more research is needed".
      2: Concrete next experiments.
      3: Experiments in order of value, with what each needs.
      4: That, with thresholds for going on or stopping.
