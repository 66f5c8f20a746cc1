"""What an operator asks for: the edition file, its sites, tasks and agents, and the plan."""
