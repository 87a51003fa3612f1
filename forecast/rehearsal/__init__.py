"""Rehearsals of election night, from a past feed or a simulated one."""
