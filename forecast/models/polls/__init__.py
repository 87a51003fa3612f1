"""The poll model: selection and cleaning, the national trend and projection, and local polls.

A "list" is one option on a ballot. The "pool" is the list that stands for all unnamed candidates,
and the "remainder" is the pool together with the lists that no poll reports.
"""
