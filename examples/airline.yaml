# Checks 100 recorded conversations of GPT-4o as an airline's agent, four for each of 25 tasks
# (tau-bench, Yao et al. 2024). It needs no model and no key.
#
#   steelyard run examples/airline.yaml

suite: ../../shared/data/trajectories_airline.jsonl

checks:
  right_actions:
    actions:
      order: any
      # The tools that change the airline's database. The agent may look up whatever it likes.
      tools:
        - book_reservation
        - cancel_reservation
        - send_certificate
        - update_reservation_baggages
        - update_reservation_flights
        - update_reservation_passengers
