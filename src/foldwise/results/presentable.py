"""The methods that every result offers for showing and exporting itself."""


class Presentable:
    """Base of all results."""
