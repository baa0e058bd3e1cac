"""What an analysis found, and the files that show it."""
