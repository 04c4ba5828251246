def total(lines):
    """The price of (unit price, quantity) lines, in cents."""
    return sum(price for price, _quantity in lines)
