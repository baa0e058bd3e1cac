"""What the trainers of all networks share. These modules need torch."""
