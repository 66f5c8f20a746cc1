"""What may be published of an edition, and the files that let a stranger reproduce it."""
