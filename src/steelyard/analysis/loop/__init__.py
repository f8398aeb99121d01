"""From a failure to a fix that is shown to work: causes, reruns, baselines and gates."""
