"""The population that a survey is post-stratified to: the frame, its construction, and turnout."""
