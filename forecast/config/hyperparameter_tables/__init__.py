"""The tables of a file of hyperparameters. Each field's alias is its key in that file."""
