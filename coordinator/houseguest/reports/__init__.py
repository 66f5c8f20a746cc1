"""What an edition shows the world, from the store alone: status, export, audit and report."""
