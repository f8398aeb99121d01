# The town, its scheme and all the figures are made up. The report has four planted faults:
# a wrong figure, a claim that its page never makes, a dead link, and a section that repeats another.
- id: bike-share
  topic: Should Eastmere extend its bike-share scheme?
  report: |
    # Should Eastmere extend its bike-share scheme?

    ## Use so far

    The scheme opened in April 2024 with 40 docking stations [1]. Riders made 310,000 trips in the first year [1].
    The average trip lasted 14 minutes [1]. The busiest station is the one outside the railway station, and use
    peaks on weekday mornings [1].

    ## Costs

    The scheme cost the council 2.1 million euros to run in its first year [2]. Fares covered 55 percent of the
    running costs [2]. Repairs were the largest expense after wages [2]. A sponsor has agreed to pay for all new
    stations [2].

    ## What riders say

    In a survey of riders, 31 percent said that they would otherwise have gone by car [3]. The most common
    complaint was empty stations in the morning [3]. Road injuries fell by a fifth after the scheme opened [4].
    Shops near a station saw their sales rise by 18 percent.

    ## Demand

    In its first year, riders took 310,000 trips. The scheme started in April 2024 and had 40 docking stations.
    A trip lasted 14 minutes on average. Use is highest on weekday mornings, and the station outside the railway
    station is the busiest one.

    ## References

    [1] First-year figures. https://eastmere.example/bikes/first-year
    [2] Council accounts. https://eastmere.example/council/accounts
    [3] Rider survey. https://survey.example/eastmere-riders
    [4] Road safety review. https://safety.example/eastmere-review
