"""One sheet of tasks for each student: setting it, the file that is handed in, and marking."""
