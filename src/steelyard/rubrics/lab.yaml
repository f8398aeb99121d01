description: A profile of a research group, read by someone who wants to join it or work with it. A 2 is satisfactory.
scale: [0, 4]
dimensions:
  recent_papers:
    description: The group's papers of the last few years.
    anchors:
      0: None, or another group's.
      1: Only old papers, or titles with no dates.
      2: Several recent papers, with year and venue.
      3: That, with what each contributes.
      4: That, up to the latest preprints, with how they build on each other.
  projects_and_students:
    description: What is under way, and who works on it.
    anchors:
      0: Neither is mentioned.
      1: A vague mention of one.
      2: Some current projects or students are named.
      3: Both are named, and people are tied to projects.
      4: That, with funding, collaborators and where graduates went.
  research_direction:
    description: Where the group's work is heading.
    anchors:
      0: Absent or wrong.
      1: Keywords from its home page.
      2: The main themes, drawn from its work.
      3: How the themes have shifted, with evidence.
      4: That, with the open problems it is likely to take next, marked as inference.
  contact_openings:
    description: Concrete reasons and ways to get in touch.
    anchors:
      0: None.
      1: Advice that fits any group.
      2: An opening tied to one of its themes.
      3: Openings tied to named papers or projects, with whom to write to.
      4: That, with a specific question or contribution to offer, and the timing.
  linked_evidence:
    description: Statements link to pages on which they can be checked.
    anchors:
      0: No links.
      1: One general link.
      2: Most papers and people have links.
      3: Each key statement links to a primary source.
      4: That, with dates, and what could not be confirmed is marked.
