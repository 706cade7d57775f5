"""The maintenance verbs of every library."""


class Maintenance:
    pass
