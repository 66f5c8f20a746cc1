"""What is stored: attempts, traces, verdicts and reviews, and the stores that hold them."""
