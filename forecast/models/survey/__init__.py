"""The survey model: one day's respondents, the MRP fit of their votes, and its systematic error."""
