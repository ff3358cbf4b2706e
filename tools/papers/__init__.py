"""What the manual says of each paper, beyond the tables that the package makes."""
