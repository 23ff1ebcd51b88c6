"""What every part needs in order to run: scheduling, background tasks, child processes and health."""
