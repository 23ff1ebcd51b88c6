"""What Lagotto does, whichever door it was asked through."""
