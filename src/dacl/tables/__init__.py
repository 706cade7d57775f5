"""Tables in and out: any table as columns, the kind of each, and columns as a frame again."""
