description: Due diligence on a software project, read by a team that may adopt it. A 2 is satisfactory.
scale: [0, 4]
dimensions:
  coverage:
    description: It draws on the README, the code, the issues and the examples.
    anchors:
      0: It shows no sign of having read the project.
      1: It retells the README.
      2: The README and at least one of code, issues and examples.
      3: All four, with files and issues named.
      4: All four in depth, with releases, tests and upkeep too.
  claims_and_facts:
    description: What the project says of itself is kept apart from what was verified.
    anchors:
      0: The project's claims are given as facts.
      1: An occasional "it claims", with no checking.
      2: The main claims are marked as claims.
      3: Each main claim is marked verified or not, with how.
      4: That, and gaps between claim and code are shown with evidence.
  limitations:
    description: What it cannot do, and the risks of depending on it.
    anchors:
      0: None is named.
      1: Caveats that fit any project.
      2: Some limits particular to this project.
      3: Limits with evidence, covering function, licence and maintenance.
      4: That, ranked by their effect on the reader, with ways round them.
  adoption_path:
    description: A workable way to try it and bring it into use.
    anchors:
      0: No recommendation.
      1: A recommendation with no steps.
      2: Steps to install and try it.
      3: A trial with prerequisites, effort and a test of success.
      4: That, with integration, alternatives and a way back out.
