"""What the rules mean, one question a file. The audit asks the same questions of the logs."""
