"""The source-fidelity suite: six scenarios, with labels that are never added up."""
