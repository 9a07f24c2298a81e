"""What was known when: the live window and the timeline of an archive, behind one interface."""
