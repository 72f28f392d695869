"""Tables as people save them: rows and columns first, then the numbers, quantities and times in the cells."""
