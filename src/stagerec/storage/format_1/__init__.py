"""The steps by which a file of format 1 becomes today's records.

Format 1 held Python attributes and left some constants in the code. Those constants stand here as
they were, whatever values new fits use.
"""
