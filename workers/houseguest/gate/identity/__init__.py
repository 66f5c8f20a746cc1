"""What an operator publishes: the key directory, and the page that documents the bot."""
